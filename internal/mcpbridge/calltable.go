package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentchat/internal/tools"
)

// abandonedFor is how long a server is taken to go on with a call that was given up. It never says when it stops.
const abandonedFor = 10 * time.Minute

var (
	errNoCall    = errors.New("questions are answered only during a call")
	errAmbiguous = errors.New("several conversations are calling the server, and it did not say whose call this is for")
)

// A callTable holds a server's calls, and tells which of them a message from the server belongs to.
type callTable struct {
	mu        sync.Mutex
	lastToken int64
	calls     []*pendingCall // oldest first
	waiting   []*pendingCall // for a turn, in order of arrival
	questions []*openQuestion
	// oneCaller is set once the server has asked a question that was not linked to a call.
	// From then on it serves one Caller at a time, so that its questions can be routed.
	oneCaller bool
	abandoned map[*tools.Caller]time.Time // when each private Caller last gave up a call
	// bearer is the token of the host that called last, and switched is when it took over from another.
	bearer   string
	switched time.Time
}

type pendingCall struct {
	caller *tools.Caller
	token  int64           // for the server's reports of progress
	turn   chan struct{}   // closed when it is admitted
	asking atomic.Bool     // a question is open under its context
	ctx    context.Context // nil until the request is sent
}

// callKey links a request's context to its call. The library hands that context to the handler
// of an input-required result, and of a question on the request's own HTTP response stream.
type callKey struct{}

// markSent puts call in flight, and returns the context to send it with.
func (t *callTable) markSent(ctx context.Context, call *pendingCall) context.Context {
	var bearer string
	if call.caller != nil && call.caller.Client != nil {
		bearer = call.caller.Client(ctx).Token
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if bearer != "" && t.bearer != "" && bearer != t.bearer {
		t.switched = time.Now()
	}
	t.bearer = cmp.Or(bearer, t.bearer)
	call.ctx = context.WithValue(ctx, callKey{}, call)
	return call.ctx
}

// servesSeveralTokens reports whether hosts with different tokens have called lately.
func (t *callTable) servesSeveralTokens() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.switched) <= abandonedFor
}

// abandon notes that caller no longer waits for a call that the server may still be working on.
func (t *callTable) abandon(caller *tools.Caller) {
	if caller == nil || !caller.Private {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.abandoned == nil {
		t.abandoned = map[*tools.Caller]time.Time{}
	}
	maps.DeleteFunc(t.abandoned, func(_ *tools.Caller, at time.Time) bool { return time.Since(at) > abandonedFor })
	t.abandoned[caller] = time.Now()
}

// byToken returns nil if no call has the token.
func (t *callTable) byToken(token int64) *pendingCall {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, call := range t.calls {
		if call.token == token && call.ctx != nil {
			return call
		}
	}
	return nil
}

// ofOneCaller returns the calls in flight, if there are some and all have the same Caller.
func (t *callTable) ofOneCaller() ([]*pendingCall, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	sent := slices.DeleteFunc(slices.Clone(t.calls), func(call *pendingCall) bool { return call.ctx == nil })
	if len(sent) == 0 {
		return nil, errNoCall
	}
	if slices.ContainsFunc(sent, func(call *pendingCall) bool { return call.caller != sent[0].caller }) {
		return nil, errAmbiguous
	}
	return sent, nil
}

// behindQuestion returns the calls, all of one Caller, that may have caused the question that came with ctx.
func (t *callTable) behindQuestion(ctx context.Context) ([]*pendingCall, error) {
	if call, linked := ctx.Value(callKey{}).(*pendingCall); linked {
		return []*pendingCall{call}, nil
	}
	t.mu.Lock()
	t.oneCaller = true
	t.mu.Unlock()
	calls, err := t.ofOneCaller()
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for caller, at := range t.abandoned {
		if caller != calls[0].caller && time.Since(at) <= abandonedFor {
			return nil, errAmbiguous
		}
	}
	return calls, nil
}

package mcpbridge

import (
	"context"
	"slices"
	"time"

	"agentchat/internal/tools"
)

// An openQuestion is one that a private Caller has been asked, while it may keep others from the server.
type openQuestion struct {
	since    time.Time
	withdraw func()
}

// admit adds a call, once caller may use the server: first come, first served. While it waits, a question that
// has been open for longer than patience is withdrawn. The call must be given to remove.
func (t *callTable) admit(ctx context.Context, caller *tools.Caller, patience time.Duration) (*pendingCall, error) {
	call := &pendingCall{caller: caller, turn: make(chan struct{})}
	t.mu.Lock()
	t.lastToken++
	call.token = t.lastToken
	t.waiting = append(t.waiting, call)
	t.advance()
	admitted := len(t.waiting) == 0
	t.mu.Unlock()
	if admitted {
		return call, nil
	}
	check := time.NewTicker(max(patience/10, time.Millisecond))
	defer check.Stop()
	for {
		select {
		case <-call.turn:
			return call, nil
		case <-check.C:
			t.withdrawQuestions(patience)
		case <-ctx.Done():
			t.remove(call)
			return nil, context.Cause(ctx)
		}
	}
}

// advance admits the calls whose turn has come. The caller holds mu.
func (t *callTable) advance() {
	for len(t.waiting) > 0 {
		next := t.waiting[0]
		isOthers := func(call *pendingCall) bool { return call.caller != next.caller }
		if t.oneCaller && slices.ContainsFunc(t.calls, isOthers) {
			return
		}
		t.waiting = slices.Delete(t.waiting, 0, 1)
		t.calls = append(t.calls, next)
		close(next.turn)
	}
}

func (t *callTable) remove(call *pendingCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	isIt := func(other *pendingCall) bool { return other == call }
	t.calls = slices.DeleteFunc(t.calls, isIt)
	t.waiting = slices.DeleteFunc(t.waiting, isIt)
	t.advance()
}

// noteQuestion lets those who wait for a turn withdraw a question to caller, until over is called.
// The conversations of one user are not private, and wait for that user's answer.
func (t *callTable) noteQuestion(caller *tools.Caller, withdraw func()) (over func()) {
	if caller == nil || !caller.Private {
		return func() {}
	}
	q := &openQuestion{time.Now(), withdraw}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.questions = append(t.questions, q)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.questions = slices.DeleteFunc(t.questions, func(other *openQuestion) bool { return other == q })
	}
}

func (t *callTable) withdrawQuestions(patience time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, q := range t.questions {
		if time.Since(q.since) >= patience {
			q.withdraw()
		}
	}
}

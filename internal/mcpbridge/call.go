package mcpbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

var errChanged = errors.New("the server has changed or removed this tool, so the call was not sent")

func (s *Server) call(ctx context.Context, caller *tools.Caller, tool *tools.Tool, args json.RawMessage) tools.Result {
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	doubt := tools.Answered
	reply, err := s.request(ctx, caller, func(ctx context.Context, c *conn, listing *Listing, token int64) (gjson.Result, error) {
		// The call was judged by this definition. A restart or a notification may have brought another.
		if now := listing.Tool(tool.OwnName); now == nil || !bytes.Equal(now.Definition, tool.Definition) {
			doubt = tools.NotSent
			return gjson.Result{}, errChanged
		}
		reply, err := raw(ctx, c.client.CallTool, mcp.CallToolRequest{
			Params: mcp.CallToolParams{Name: tool.OwnName, Arguments: args, Meta: &mcp.Meta{ProgressToken: token}}})
		doubt = doubtAfter(err)
		return reply, err
	})
	if err != nil {
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(doubt)
	}
	result := s.options.toolResult(reply)
	if sandbox := s.Spec.Sandbox; sandbox != nil && result.Failed && sandbox.Explain(result.Text) != "" {
		s.options.Events(trace.Event{Type: trace.Warning, Text: tool.Name + " may have been stopped by its sandbox", Hint: sandbox.Explain(result.Text)})
	}
	return result
}

// doubtAfter tells a call that the server answered or turned away from one that was lost on the way.
func doubtAfter(err error) tools.Outcome {
	_, lost := errors.AsType[*transport.Error](err)
	_, unauthorized := errors.AsType[*challenge](err)
	_, turnedAway := errors.AsType[rejection](err)
	if lost && !unauthorized && !turnedAway && !isForgotten(err) {
		return tools.Unknown
	}
	return tools.Answered
}

// A sender makes one request. token is for the server's reports of progress.
type sender func(ctx context.Context, c *conn, listing *Listing, token int64) (gjson.Result, error)

// request runs send on a live connection, within the tool timeout. It is sent again
// only if the server said that it did not take it.
func (s *Server) request(ctx context.Context, caller *tools.Caller, send sender) (gjson.Result, error) {
	ctx = context.WithValue(ctx, callerKey{}, caller)
	for reconnected, loggedIn := false, false; ; {
		c, listing, err := s.current(ctx)
		if err != nil {
			return gjson.Result{}, err
		}
		result, err := s.attempt(ctx, c, listing, send)
		demand, unauthorized := errors.AsType[*challenge](err)
		switch {
		case err == nil:
			return result, nil
		case isForgotten(err) && !reconnected:
			reconnected = true
			within(closeWait, c.life.Done()) // the calls beside this one are about to hear the same
			c.die(errForgotten)
		case unauthorized && !loggedIn:
			loggedIn = true
			if err := s.offerLogin(ctx, demand, err); err != nil {
				return result, err
			}
		case ctx.Err() != nil:
			return result, errors.New("the call was cancelled, and may or may not have taken effect")
		case c.life.Err() != nil && !isForgotten(err):
			return result, s.died(c, err)
		default:
			s.showPages(err)
			return result, err
		}
	}
}

func (s *Server) attempt(ctx context.Context, c *conn, listing *Listing, send sender) (gjson.Result, error) {
	limited, token, finish := s.calls.begin(ctx, c.life, s.options.ToolTimeout)
	defer finish()
	c.busy.Add(1)
	result, err := send(limited, c, listing, token)
	if isForgotten(err) {
		err = errForgotten
		c.forgotten.Store(true)
	} else if err != nil {
		err = c.why(limited, err)
		if errors.Is(err, errForgotten) {
			err = errClosed // another call was refused; this one may have been taken
		}
		if c.outbox != nil && c.outbox.stuck(s.options.ToolTimeout/2) {
			c.die(errDeaf) // or every later call would time out as well
		}
	}
	if c.busy.Add(-1) == 0 && c.forgotten.Load() {
		c.die(errForgotten)
	}
	return result, err
}

// died tells the user what the server last said, and returns the shorter account that the model gets.
func (s *Server) died(c *conn, err error) error {
	err = fmt.Errorf("the server %s stopped during the call: %w", s.Name(), err)
	if c.process != nil && c.process.tail.String() != "" {
		s.options.Events.Sayf(trace.Warning, "%v; its stderr ended with:\n%s", err, c.process.tail.String())
	}
	return fmt.Errorf("%w. The call may or may not have taken effect and was not repeated; the server restarts for the next one", err)
}

type callerKey struct{}

// callerOf returns the Caller of the call that ctx belongs to, or an empty one.
func callerOf(ctx context.Context) *tools.Caller {
	if ctx != nil {
		if caller, _ := ctx.Value(callerKey{}).(*tools.Caller); caller != nil {
			return caller
		}
	}
	return &tools.Caller{}
}

// A callTable is a server's requests in flight.
type callTable struct {
	mu      sync.Mutex
	last    int64
	pending map[int64]*pendingCall
}

type pendingCall struct {
	ctx   context.Context
	clock *time.Timer
}

// begin returns a context that ends with ctx, with life, or when the time is up.
func (t *callTable) begin(ctx, life context.Context, limit time.Duration) (_ context.Context, token int64, finish func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(life, func() { cancel(context.Cause(life)) })
	clock := time.AfterFunc(limit, func() {
		cancel(fault.WithHint(fmt.Errorf("the call timed out after %s, and may or may not have taken effect", limit), "--tool-timeout raises the limit"))
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[int64]*pendingCall{}
	}
	t.last++
	token = t.last
	t.pending[token] = &pendingCall{ctx, clock}
	return ctx, token, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.pending, token)
		unlink()
		clock.Stop()
		cancel(nil)
	}
}

// pause stops the clocks while the user deals with the server's question, and returns the context of
// the oldest call. That is nil if none is in flight: then nobody is waiting on this server.
func (t *callTable) pause(limit time.Duration) (ctx context.Context, resume func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	oldest := t.last + 1
	for token, call := range t.pending {
		call.clock.Stop()
		if token < oldest {
			oldest = token
			ctx = call.ctx
		}
	}
	return ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, call := range t.pending {
			call.clock.Reset(limit)
		}
	}
}

package mcpbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/fault"
	"agentchat/internal/oauth"
	"agentchat/internal/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// forgottenWait is how long the other calls in flight get to hear that the session is gone.
const forgottenWait = 2 * time.Second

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
		s.eventsFor(caller)(trace.Event{Type: trace.Warning, Text: tool.Name + " may have been stopped by its sandbox", Hint: sandbox.Explain(result.Text)})
	}
	return result
}

// doubtAfter tells a call that the server answered or turned away from one that was lost on the way.
func doubtAfter(err error) tools.Outcome {
	_, lost := errors.AsType[*transport.Error](err)
	_, unauthorized := errors.AsType[*oauth.Challenge](err)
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
	var reconnected, loggedIn bool
	for {
		c, result, err := s.admitAndSend(ctx, caller, send)
		demand, unauthorized := errors.AsType[*oauth.Challenge](err)
		switch {
		case err == nil || c == nil:
			return result, err
		case isForgotten(err) && !reconnected:
			reconnected = true
			closedWithin(forgottenWait, c.life.Done())
			c.die(errForgotten)
		case unauthorized && !loggedIn:
			loggedIn = true
			if err := s.offerLogin(ctx, caller, demand, err); err != nil {
				return result, err
			}
		case ctx.Err() != nil:
			return result, errors.New("the call was cancelled, and may or may not have taken effect")
		case c.life.Err() != nil && !isForgotten(err):
			return result, s.died(caller, c, err)
		default:
			s.showPages(caller, err)
			return result, err
		}
	}
}

// admitAndSend makes one attempt. The conn is nil if nothing was sent.
func (s *Server) admitAndSend(ctx context.Context, caller *tools.Caller, send sender) (*conn, gjson.Result, error) {
	call, err := s.calls.admit(ctx, caller)
	if err != nil {
		return nil, gjson.Result{}, err
	}
	defer s.calls.remove(call)
	c, listing, err := s.current(ctx, caller)
	if err != nil {
		return nil, gjson.Result{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	unlink := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	defer unlink()
	limit := s.options.ToolTimeout
	timedOut := fmt.Errorf("the call timed out after %s, and may or may not have taken effect", limit)
	limited, stop := timeout.With(ctx, limit, fault.WithHint(timedOut, "--tool-timeout raises the limit"))
	defer stop()
	c.busy.Add(1)
	result, err := send(s.calls.markSent(limited, call), c, listing, call.token)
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
	return c, result, err
}

// died tells the user what the server last said, and returns the shorter account that the model gets.
func (s *Server) died(caller *tools.Caller, c *conn, err error) error {
	err = fmt.Errorf("the server %s stopped during the call: %w", s.Name(), err)
	if c.process != nil && c.process.StderrTail() != "" {
		s.eventsFor(caller).Sayf(trace.Warning, "%v; its stderr ended with:\n%s", err, c.process.StderrTail())
	}
	return fmt.Errorf("%w. The call may or may not have taken effect and was not repeated; the server restarts for the next one", err)
}

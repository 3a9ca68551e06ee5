package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/timeout"
	"agentchat/internal/mcpbridge/oauth"
	"agentchat/internal/mcpbridge/resultcheck"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// sessionExpiredWait is how long the other calls in flight get to hear that the session is gone.
const sessionExpiredWait = 2 * time.Second

var errChanged = fault.WithHint(errors.New("the server has changed or removed this tool, so the call was not sent"),
	"the user can see the difference and accept it with `agentchat mcp trust`")

// A requester sends a server our requests. It needs no lock, since its fields guard themselves.
type requester struct {
	server *Server
	calls  callTable
	tasks  sync.Map // the id of each task that is being followed → its channel for changes
}

func (r *requester) call(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	s := r.server
	caller := call.Caller
	args := call.Args
	if len(args) == 0 {
		args = json.RawMessage("{}")
	}
	if call.Confinement != nil && !s.Spec.Workspace {
		return tools.Failf("only the server of -w can confine a command").WithOutcome(tools.NotSent)
	}
	outcome := tools.Answered
	var cutShort error // why the server was told to stop, if it was
	send := func(ctx context.Context, c *conn, listing *Listing, token int64) (gjson.Result, error) {
		// The call was judged by this definition. A restart or a notification may have brought another.
		now := listing.Tool(tool.OwnName)
		renamed := listing.Origin.OwnName != tool.Server.OwnName
		if now == nil || renamed || now.Hints != tool.Hints || !sameDefinition(now.Definition, tool.Definition) {
			outcome = tools.NotSent
			return gjson.Result{}, errChanged
		}
		params := mcp.CallToolParams{Name: tool.OwnName, Arguments: args, Meta: &mcp.Meta{ProgressToken: token}}
		if call.Confinement != nil {
			params.Meta.AdditionalFields = map[string]any{tools.ConfinementKey: call.Confinement.Meta()}
		}
		reply, err := c.callTool(ctx, tool, params, s.eventsFor(caller))
		outcome = outcomeOf(err)
		cutShort = context.Cause(ctx)
		return reply, err
	}
	reply, err := r.request(ctx, caller, send)
	if err != nil {
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(outcome)
	}
	result, unreadable := s.tap.markUnreadable(s.options.resultFor(call.Author, reply))
	switch {
	case call.Author == tools.ByModel && !s.givesSourceText(args):
		result = s.options.withoutMedia(result, reply.Get("content"))
	case call.Author == tools.ByScript && unreadable: // a flow would hand the damage on to its next step
		return tools.Failf("the call was made, but %s", fault.Explain(s.notUTF8())).WithOutcome(tools.Unknown)
	}
	if result.Failed && cutShort != nil {
		result.Outcome = tools.Unknown
		if ctx.Err() == nil { // the tool timeout, of which the server knows nothing
			result.Text += "\n" + fault.Explain(cutShort)
		}
	}
	if caller != nil && caller.KeepRaw && reply.Raw != "" {
		result.Raw = json.RawMessage(validText(reply.Raw))
	}
	if listing := s.Listing(); caller != nil && caller.BadResult != nil && listing != nil {
		resultcheck.Report(tool, reply, listing.Protocol, caller.BadResult)
	}
	if sandbox := s.Spec.Sandbox; sandbox != nil && result.Failed {
		if hint := sandbox.Explain(result.Text); hint != "" {
			text := tool.Name + " may have been stopped by its sandbox"
			s.eventsFor(caller)(trace.Event{Type: trace.Warning, Text: text, Hint: hint})
		}
	}
	return result
}

// outcomeOf tells a call that the server answered or turned away from one that was lost on the way.
func outcomeOf(err error) tools.Outcome {
	_, lost := errors.AsType[*transport.Error](err)
	_, unauthorized := errors.AsType[*oauth.Challenge](err)
	_, turnedAway := errors.AsType[rejection](err)
	if lost && !unauthorized && !turnedAway && !isSessionExpired(err) {
		return tools.Unknown
	}
	return tools.Answered
}

// A sender makes one request. token is for the server's reports of progress.
type sender func(ctx context.Context, c *conn, listing *Listing, token int64) (gjson.Result, error)

// request runs send on a live connection, within the tool timeout. It is sent again
// only if the server said that it did not take it.
func (r *requester) request(ctx context.Context, caller *tools.Caller, send sender) (gjson.Result, error) {
	var reconnected, loggedIn bool
	for {
		c, result, err := r.admitAndSend(ctx, caller, send)
		challenge, unauthorized := errors.AsType[*oauth.Challenge](err)
		switch {
		case err == nil || c == nil:
			return result, err
		case isSessionExpired(err) && !reconnected:
			reconnected = true
			closedWithin(sessionExpiredWait, c.life.Done())
			c.fail(errSessionExpired)
		case unauthorized && !loggedIn:
			loggedIn = true
			if err := r.offerLogin(ctx, caller, challenge, err); err != nil {
				return result, err
			}
		case ctx.Err() != nil:
			return result, errors.New("the call was cancelled, and may or may not have taken effect")
		case c.life.Err() != nil && !isSessionExpired(err):
			return result, r.reportCrash(caller, c, err)
		default:
			r.showPages(caller, err)
			return result, err
		}
	}
}

const raiseTimeout = "--tool-timeout raises the limit"

type timedOut time.Duration

func (t timedOut) Error() string {
	return fmt.Sprintf("the call timed out after %s, and may or may not have taken effect", time.Duration(t))
}

// admitAndSend makes one attempt. The conn is nil if nothing was sent.
func (r *requester) admitAndSend(ctx context.Context, caller *tools.Caller, send sender) (*conn, gjson.Result, error) {
	s := r.server
	limit := cmp.Or(s.Spec.ToolTimeout, s.options.ToolTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limited, stop := timeout.With(ctx, limit, fault.WithHint(timedOut(limit), raiseTimeout))
	defer stop()
	call, err := r.calls.admit(limited, caller, limit/2)
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the call was not sent, since %s was busy with other calls for %s", s.Name(), limit)
		err = fault.WithHint(err, "try again; "+raiseTimeout)
	}
	if err != nil {
		return nil, gjson.Result{}, err
	}
	defer r.calls.remove(call)
	resume := timeout.Hold(limited) // a start has its own limit
	c, listing, err := s.lifecycle.current(ctx, caller)
	resume()
	if err != nil {
		return nil, gjson.Result{}, err
	}
	unlink := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	defer unlink()
	c.busy.Add(1)
	result, err := send(r.calls.markSent(limited, call), c, listing, call.token)
	if err != nil && limited.Err() != nil && c.life.Err() == nil { // cancelled or timed out, and the server lives on
		r.calls.abandon(caller)
	}
	c.flushStderr()
	if err != nil {
		err = c.requestFailed(limited, err)
	}
	stillBusy := c.busy.Add(-1)
	if stillBusy == 0 && c.sessionExpired.Load() {
		c.fail(errSessionExpired)
	}
	return c, result, err
}

// requestFailed notes what err says about the connection, and returns the cause to report.
func (c *conn) requestFailed(ctx context.Context, err error) error {
	if isSessionExpired(err) {
		c.sessionExpired.Store(true)
		return errSessionExpired
	}
	err = c.rootCause(ctx, err)
	if errors.Is(err, errSessionExpired) {
		err = errClosed // another call was refused; this one may have been taken
	}
	if c.outbox != nil && c.outbox.stuck(c.server.options.ToolTimeout/2) {
		c.fail(errStdinBlocked) // or every later call would time out as well
	}
	return err
}

// reportCrash tells the user what the server last said, and returns the shorter account that the model gets.
func (r *requester) reportCrash(caller *tools.Caller, c *conn, err error) error {
	err = fmt.Errorf("the server %s stopped during the call: %w", r.server.Name(), err)
	if c.process != nil && c.process.StderrTail() != "" {
		r.server.eventsFor(caller).Sayf(trace.Warning, "%v; its stderr ended with:\n%s", err, c.process.StderrTail())
	}
	return fmt.Errorf("%w. The call may or may not have taken effect and was not repeated; "+
		"the server restarts for the next one", err)
}

// Package executor is the one way to run a call, whoever wrote it: a model, a flow or the user.
package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"agentchat/internal/base/diff"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Guard decides whether a call may run, runs it, and checks its result.
// It passes the result through shorten before it masks what is left.
type Guard interface {
	Run(ctx context.Context, tool *tools.Tool, call tools.Call, shorten func(tools.Result) tools.Result) tools.Result
}

// A Budget is what the executor needs of the conversation's context budget.
type Budget interface {
	// Table returns the tools as they are now, with the budget's own.
	Table(context.Context) (*tools.Table, error)
	// SearchTool names the tool that finds others. It is "" while all are offered.
	SearchTool() string
	// Unwrap returns the call that a call through another tool stands for, and any other as it is.
	Unwrap(*tools.Tool, json.RawMessage) (*tools.Tool, json.RawMessage)
	// Called notes that the model has called a tool.
	Called(*tools.Tool)
	// Hold returns a result itself or, if it is too large, its beginning and the way to the rest.
	Hold(from *tools.Server, result tools.Result) tools.Result
}

// An Executor runs the calls of one conversation. Run is safe for concurrent use; the methods for a model's
// turn are called one at a time.
type Executor struct {
	caller     *tools.Caller
	guard      Guard
	budget     Budget
	mayWrite   atomic.Bool
	hasWritten bool
	repeats    repeats
	files      Files
	saver      Saver
	hook       Hook
}

// New returns an Executor whose calls are made for caller.
func New(caller *tools.Caller, guard Guard, budget Budget) *Executor {
	return &Executor{caller: caller, guard: guard, budget: budget}
}

// Run runs one call through the guard, and reports it.
func (e *Executor) Run(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	e.announce(tool, call)
	if !call.Author.IsUser() {
		tool = writeCheck{Files: e.files}.protect(tool)
	}
	return e.finish(ctx, tool, call)
}

// MayHaveWritten reports whether a tool that is not read-only has been called.
func (e *Executor) MayHaveWritten() bool { return e.mayWrite.Load() }

// announce is apart from finish so that calls which run together are still announced in order.
func (e *Executor) announce(tool *tools.Tool, call tools.Call) {
	e.report(tool, call, trace.Event{Type: trace.ToolCall, Arguments: call.Args})
}

func (e *Executor) finish(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	if !tool.ReadOnly {
		e.mayWrite.Store(true)
	}
	began := time.Now()
	call.Caller = e.caller
	target := tool
	if tool.Route != nil {
		target = cmp.Or(tool.Route(call.Args), tool)
	}
	var whole *tools.Result // nil if the guard had nothing to shorten
	result := e.guard.Run(ctx, target, call, func(result tools.Result) tools.Result {
		whole = &result
		// The budget's own answers are bounded already, and a page that was held in turn could never be read.
		if call.Author != tools.ByModel || tool.Internal {
			return result
		}
		return e.budget.Hold(target.Server, result)
	})
	if e.caller.Finished != nil {
		e.caller.Finished(call.ID, *cmp.Or(whole, &result))
	}
	if call.Author == tools.ByModel {
		result.Advice = signatureAdvice(tool, call.Args, result)
	}
	e.report(tool, call, trace.Event{
		Type:    trace.ToolResult,
		Text:    result.String(),
		Failed:  result.Failed,
		Refused: result.Refused,
		Millis:  time.Since(began).Milliseconds(),
		Output:  commandOutput(e.files.workspaceName(tool), *cmp.Or(whole, &result)),
		Diff:    diff.Patch(result.Diff),
		Took:    result.Took,
	})
	return result
}

// report leaves out a call that the user typed: its result is the command's output, not a step on the way.
func (e *Executor) report(tool *tools.Tool, call tools.Call, event trace.Event) {
	if call.Author == tools.ByUser {
		return
	}
	event.ID = call.ID
	event.Tool = tool.Name
	event.Origin = tool.Origin()
	event.Workspace = e.files.workspaceName(tool)
	e.caller.Events(event)
}

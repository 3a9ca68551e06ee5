package executor

import (
	"context"
	"iter"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// maxTogether is how many read-only calls run at once.
const maxTogether = 16

// A job is a model's call and the tool that will answer it.
type job struct {
	tool *tools.Tool
	call tools.Call
}

func newJob(tool *tools.Tool, call loop.Call) job {
	return job{tool, tools.Call{ID: call.ID, Args: call.Args, Author: tools.ByModel}}
}

// RunAll implements loop.Executor. Neighbouring read-only calls run together; any other runs alone.
func (e *Executor) RunAll(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	return func(yield func(loop.Call, tools.Result) bool) {
		for rest := calls; len(rest) > 0; {
			batch := e.nextBatch(ctx, rest)
			for i, done := range e.start(ctx, batch) {
				if !yield(rest[i], <-done) {
					return
				}
			}
			rest = rest[len(batch):]
		}
	}
}

// start runs the jobs together, and returns where each result will arrive.
func (e *Executor) start(ctx context.Context, batch []job) []chan tools.Result {
	results := make([]chan tools.Result, len(batch))
	for i, j := range batch {
		results[i] = make(chan tools.Result, 1)
		e.announce(j.tool, j.call)
		run := func() { results[i] <- e.finish(ctx, j.tool, j.call) }
		if len(batch) == 1 { // the usual case is spared a goroutine, whose stack would have to grow
			run()
		} else {
			go run()
		}
	}
	return results
}

// nextBatch returns jobs for as many of the first calls as may run together.
func (e *Executor) nextBatch(ctx context.Context, calls []loop.Call) (batch []job) {
	table, err := e.budget.Table(ctx) // afresh, since the call before may have changed it
	if ctx.Err() != nil {
		return []job{failing(calls[0], "the turn was cancelled, so the call was not run")}
	}
	if err != nil {
		return []job{failing(calls[0], "the call was not run: "+err.Error())}
	}
	for _, call := range calls[:min(len(calls), maxTogether)] {
		next := e.resolve(table, call)
		if len(batch) > 0 && (!next.tool.ReadOnly || !batch[0].tool.ReadOnly) {
			break
		}
		e.budget.Called(next.tool)
		batch = append(batch, next)
	}
	return batch
}

// resolve finds what to run for call. A tool that is known but not loaded just runs.
func (e *Executor) resolve(table *tools.Table, call loop.Call) job {
	if call.Problem != "" {
		return failing(call, call.Problem)
	}
	if tool := table.Get(call.Name); tool != nil {
		return newJob(tool, call)
	}
	advice := "use one of those offered"
	if search := e.budget.SearchTool(); search != "" {
		advice = "search for one with " + search
	}
	if meant, err := table.Find(call.Name); err == nil { // small models leave the server's prefix out
		advice = "did you mean " + meant.Name + "?"
	}
	return failing(call, "there is no tool called "+call.Name+"; "+advice)
}

// failing stands in for a call that cannot be run, so that the failure is reported like any other.
func failing(call loop.Call, why string) job {
	tool := &tools.Tool{
		Name:  call.Name,
		Hints: tools.Hints{ReadOnly: true},
		Run:   func(context.Context, tools.Call) tools.Result { return tools.Failf("%s", why) },
	}
	return newJob(tool, call)
}

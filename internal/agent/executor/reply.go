package executor

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// maxTogether is how many read-only calls run at once.
const maxTogether = 16

// A job is a model's call and the tool that will answer it.
type job struct {
	tool      *tools.Tool
	call      tools.Call
	isStandIn bool // tool only says why the call is not run
}

// fail returns a stand-in for j, so that its failure is reported like any other.
func (j job) fail(why string) job { return j.standIn(tools.Failf("%s", why)) }

// holdBack is fail for a call that is well formed, which the model may make again.
func (j job) holdBack(why string) job {
	return j.standIn(tools.Failf("%s", why).WithOutcome(tools.NotSent))
}

func (j job) standIn(result tools.Result) job {
	tool := &tools.Tool{
		Name:  j.tool.Name,
		Hints: tools.Hints{ReadOnly: true},
		Run:   func(context.Context, tools.Call) tools.Result { return result },
	}
	return job{tool: tool, call: j.call, isStandIn: true}
}

// unresolved returns the job of a call whose tool is yet to be found.
func unresolved(call loop.Call) job {
	return job{
		tool: &tools.Tool{Name: call.Name},
		call: tools.Call{ID: call.ID, Args: call.Args, Author: tools.ByModel},
	}
}

// NewTurn forgets the calls of the last turn. maxRepeats is how often in a row a write may give the same result,
// or 0 for no limit.
func (e *Executor) NewTurn(maxRepeats int) {
	e.repeats = repeats{max: maxRepeats}
	e.hasWritten = false
}

// HasWritten reports whether a write of this turn has worked, or may have.
func (e *Executor) HasWritten() bool { return e.hasWritten }

// Err implements loop.Executor.
func (e *Executor) Err() error { return e.repeats.err }

// RunAll implements loop.Executor. Neighbouring read-only calls run together; any other runs alone.
func (e *Executor) RunAll(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	return func(yield func(loop.Call, tools.Result) bool) {
		declined := false
		for rest := calls; len(rest) > 0; {
			batch := e.nextBatch(ctx, rest)
			if declined && !batch[0].tool.ReadOnly { // it may build on the call that did not run
				batch[0] = batch[0].fail("skipped and not run, since the user declined an earlier call of this reply")
			}
			if !batch[0].tool.ReadOnly { // a write is alone in its batch
				batch[0] = e.checkWrite(ctx, batch[0])
			}
			for i, done := range e.start(ctx, batch) {
				result := <-done
				if e.saver != nil {
					e.saver.Done()
				}
				mayHaveWorked := !result.Failed || result.Outcome == tools.Unknown
				e.hasWritten = e.hasWritten || mayHaveWorked && !batch[i].tool.ReadOnly
				declined = declined || result.Declined
				if !batch[i].isStandIn && e.repeats.add(batch[i], result) {
					result.Advice = strings.TrimSpace(result.Advice + "\n" + repeatAdvice)
				}
				result = e.files.withSightings(batch[i], result)
				result = e.amend(batch[i], result)
				if !yield(rest[i], result) {
					return
				}
			}
			rest = rest[len(batch):]
		}
	}
}

// checkWrite returns j, or a failure in its place. The check for a loss is made again at the moment of writing;
// here it spares the user a question in vain.
func (e *Executor) checkWrite(ctx context.Context, j job) job {
	j = e.limitRepeats(ctx, j)
	if j.tool.Hidden {
		return j
	}
	check := e.files.forModel()
	if loss := check.loss(check.callOf(j.tool, j.call.Args)); loss != "" {
		return j.holdBack(loss)
	}
	j = e.checkReplace(ctx, j)
	j = e.saved(j)
	j.tool = check.protect(j.tool)
	return j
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
		return []job{unresolved(calls[0]).fail("the turn was cancelled, so the call was not run")}
	}
	if err := cmp.Or(err, e.Err()); err != nil {
		return []job{unresolved(calls[0]).fail("the call was not run: " + err.Error())}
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
	j := unresolved(call)
	if call.Problem != "" {
		return j.fail(call.Problem)
	}
	if tool := table.Get(call.Name); tool != nil {
		j.tool = tool
		return j
	}
	advice := "use one of those offered"
	if search := e.budget.SearchTool(); search != "" {
		advice = "search for one with " + search
	}
	if similar := table.Similar(call.Name); similar != nil {
		advice = "did you mean " + strings.Join(similar, " or ") + "? If not, " + advice
	}
	return j.fail("there is no tool called " + call.Name + "; " + advice)
}

package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// StepEvent is the kind of event that says what became of a step. Its text is done, skipped, failed or undone.
const StepEvent trace.Kind = "step"

// Options are what a run needs from its surroundings.
type Options struct {
	Table *tools.Table
	// Call runs a tool, and Prompt a turn of the model. id names the step, and its item if it has one.
	Call   func(ctx context.Context, id string, tool *tools.Tool, args json.RawMessage) tools.Result
	Prompt func(ctx context.Context, id, text string) tools.Result
	Events trace.Sink
	// Timeout is for a tool whose step sets none; 0 is no limit. timeout.Pause stops its clock.
	Timeout  time.Duration
	Parallel int

	// For a resumed run: what to do with calls that were cut off, and whether to give the run up.
	Rerun, Skip []string
	Undo        bool
}

// A task is one call of a step: its only one, or that for one item.
type task struct {
	name  string
	step  *step
	slot  int // among the step's tasks
	scope scope
}

// progress is how far a step has got.
type progress struct {
	waiting   int     // steps that it needs or follows, and that have not finished
	followers []*step // steps that wait for it only because of their place in the file
	skipped   bool
	finished  bool
	value     any

	tasks   []*task
	results []any
	queue   []*task // not yet started
	running int
	left    int
}

// A run belongs to one goroutine. Calls run beside it, and read only the values of steps that have finished.
type run struct {
	options  Options
	flow     *Flow
	journal  *Journal
	scope    scope
	progress []progress
	tasks    map[string]*task
	unlocked []*step // steps whose needs have finished, and whose tasks are not yet known
	ready    []*step // steps with a task that could start; the first in the file is last
	finished int
	failures []error
}

func newRun(f *Flow, journal *Journal, options Options) *run {
	r := &run{
		options:  options,
		flow:     f,
		journal:  journal,
		progress: make([]progress, len(f.steps)),
		tasks:    map[string]*task{},
	}
	r.scope = scope{
		values: &values{began: cmp.Or(journal.header.Time, time.Now())},
		inputs: map[string]any{},
		step:   func(id string) any { return r.progressOf(f.byID[id]).value },
	}
	for name, raw := range journal.inputs {
		r.scope.inputs[name] = r.scope.values.decode(raw)
	}
	return r
}

func (r *run) progressOf(s *step) *progress { return &r.progress[s.position] }

// Run runs what the journal does not already have, and returns the outputs. Its error says what became of each step.
func (f *Flow) Run(ctx context.Context, journal *Journal, options Options) (json.RawMessage, error) {
	defer journal.Close()
	r := newRun(f, journal, options)
	if err := r.applyDecisions(); err != nil {
		return nil, err
	}
	r.link()
	r.unlock() // a resumed run gets back to where it was here, with no call
	if r.needsDecision() {
		return nil, r.report(ctx)
	}
	if !journal.undoing && !r.options.Undo {
		r.forward(ctx)
		if r.finished == len(f.steps) {
			return r.succeed(ctx)
		}
	}
	if ctx.Err() == nil && len(journal.inState(started)) == 0 {
		r.backward(ctx)
	}
	return nil, r.report(ctx)
}

// forward starts tasks until none is left or one fails, and waits for those that it started.
func (r *run) forward(ctx context.Context) {
	type outcome struct {
		task  *task
		value any
		err   error
	}
	// A failure cuts reads and waits short. A write that has been sent is left to finish, so that it can be undone.
	soft, giveUp := context.WithCancel(ctx)
	defer giveUp()
	outcomes := make(chan outcome)
	running := 0
	for {
		if len(r.failures) > 0 {
			giveUp()
		}
		for running < max(r.options.Parallel, 1) && len(r.ready) > 0 && soft.Err() == nil {
			t := r.take()
			running++
			go func() {
				value, err := r.perform(ctx, soft, t.name, t.step.action, t)
				outcomes <- outcome{t, value, err}
			}()
		}
		if running == 0 {
			return
		}
		o := <-outcomes
		running--
		r.progressOf(o.task.step).running--
		if o.err == nil {
			r.complete(o.task, o.value)
			r.offer(o.task.step)
			r.unlock()
		} else if o.err != errStopped { //nolint:errorlint // never wrapped
			r.fail(o.task.name, o.err)
		}
	}
}

func (r *run) announce(id, status string) {
	r.options.Events(trace.Event{
		Type: StepEvent, ID: id, Text: status, Failed: status == "failed",
		Done: float64(r.finished), Total: float64(len(r.flow.steps)),
	})
}

func (r *run) fail(name string, err error) {
	r.failures = append(r.failures, fmt.Errorf("step %s failed: %w", name, err))
	r.announce(name, "failed")
}

// succeed works out the outputs. One that cannot be had because its step was skipped is null.
func (r *run) succeed(ctx context.Context) (json.RawMessage, error) {
	skipped := func(e *expression) bool {
		return slices.ContainsFunc(e.steps, func(id string) bool { return r.progressOf(r.flow.byID[id]).skipped })
	}
	outputs, err := r.flow.render(r.flow.outputs, func(t *template) (json.RawMessage, error) {
		raw, err := r.scope.fill(t)
		if err != nil && slices.ContainsFunc(t.expressions, skipped) {
			return json.RawMessage("null"), nil
		}
		return raw, err
	})
	if err != nil {
		r.failures = append(r.failures, fmt.Errorf("every step has finished, but an output failed: %w", err))
		return nil, r.report(ctx)
	}
	r.journal.supersede()
	r.journal.end()
	return outputs, nil
}

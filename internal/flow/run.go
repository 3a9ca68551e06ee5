package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"agentchat/internal/textutil"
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

	// For a resumed run: the user's word on calls that were cut off, and whether to give the run up.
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
	waiting  int // steps that it needs and that have not finished
	skipped  bool
	finished bool
	value    any

	tasks   []*task
	results []any
	queue   []*task // not yet started
	running int
	left    int
}

// A run belongs to one goroutine. Calls run beside it, and read only the values of steps that have finished.
type run struct {
	Options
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
	r := &run{Options: options, flow: f, journal: journal, progress: make([]progress, len(f.steps)), tasks: map[string]*task{}}
	r.scope = scope{values: &values{began: cmp.Or(journal.header.Time, time.Now())}, inputs: map[string]any{},
		step: func(id string) any { return r.of(f.byID[id]).value }}
	for name, raw := range journal.inputs {
		r.scope.inputs[name] = r.scope.values.decode(raw)
	}
	return r
}

func (r *run) of(s *step) *progress { return &r.progress[s.position] }

// Run runs what the journal does not already have, and returns the outputs. Its error says what became of each step.
func (f *Flow) Run(ctx context.Context, journal *Journal, options Options) (json.RawMessage, error) {
	defer journal.Close()
	r := newRun(f, journal, options)
	if err := r.settle(); err != nil {
		return nil, err
	}
	for _, s := range f.steps {
		r.of(s).waiting = len(s.needs)
		if len(s.needs) == 0 {
			r.unlocked = append(r.unlocked, s)
		}
	}
	r.unlock() // a resumed run gets back to where it was here, with no call
	if r.stuck() {
		return nil, r.report(ctx)
	}
	if !journal.undoing && !r.Undo {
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
	patience, giveUp := context.WithCancel(ctx)
	defer giveUp()
	outcomes := make(chan outcome)
	for running := 0; ; running-- {
		if len(r.failures) > 0 {
			giveUp()
		}
		for ; running < max(r.Parallel, 1) && len(r.ready) > 0 && patience.Err() == nil; running++ {
			t := r.take()
			go func() {
				value, err := r.perform(ctx, patience, t.name, &t.step.action, t)
				outcomes <- outcome{t, value, err}
			}()
		}
		if running == 0 {
			return
		}
		o := <-outcomes
		r.of(o.task.step).running--
		if o.err == nil {
			r.complete(o.task, o.value)
			r.offer(o.task.step)
			r.unlock()
		} else if o.err != errStopped { //nolint:errorlint // never wrapped
			r.fail(o.task.name, o.err)
		}
	}
}

// take returns the next task of the ready step that is first in the file.
func (r *run) take() *task {
	s := r.ready[len(r.ready)-1]
	p := r.of(s)
	t := p.queue[0]
	p.queue = p.queue[1:]
	p.running = p.running + 1
	if len(p.queue) == 0 || p.running == s.parallel {
		r.ready = r.ready[:len(r.ready)-1]
	}
	return t
}

// offer marks s as ready if it has a task to start.
func (r *run) offer(s *step) {
	at, there := slices.BinarySearchFunc(r.ready, s, func(a, b *step) int { return b.position - a.position })
	if !there && len(r.of(s).queue) > 0 {
		r.ready = slices.Insert(r.ready, at, s)
	}
}

// unlock works out the tasks of the steps that no longer wait, and takes from the journal those that are done.
func (r *run) unlock() {
	for len(r.unlocked) > 0 {
		s := r.unlocked[len(r.unlocked)-1] // from the end, so that each is appended to ready
		r.unlocked = r.unlocked[:len(r.unlocked)-1]
		p := r.of(s)
		if err := r.plan(s); err != nil {
			r.fail(s.id, err)
			continue
		}
		p.left = len(p.tasks)
		p.results = make([]any, len(p.tasks))
		if p.left == 0 {
			r.finish(s)
		}
		for _, t := range p.tasks {
			r.tasks[t.name] = t
			if kept := r.journal.state(t.name); kept.Type == done {
				r.complete(t, r.scope.values.decode(kept.Result))
			} else {
				p.queue = append(p.queue, t)
			}
		}
		r.offer(s)
	}
}

// plan decides whether s is skipped and, if not, what its tasks are.
func (r *run) plan(s *step) error {
	p := r.of(s)
	p.skipped = slices.ContainsFunc(s.needs, func(need *step) bool { return r.of(need).skipped })
	if p.skipped {
		return nil
	}
	if !s.when.perItem() {
		holds, err := r.scope.holds(s.when)
		p.skipped = !holds
		if p.skipped {
			return err
		}
	}
	if s.forEach == nil {
		p.tasks = []*task{{name: s.id, step: s, scope: r.scope}}
		return nil
	}
	raw, err := r.flow.render(s.forEach, r.scope.fill)
	if err != nil {
		return err
	}
	items, isList := r.scope.values.decode(raw).([]any)
	if !isList {
		return fmt.Errorf("line %d: for_each needs a list, and got %s", s.forEach.Line, textutil.Brief(string(raw), 100))
	} else if len(items) > maxItems {
		return fmt.Errorf("line %d: for_each got %d items, and the limit is %d", s.forEach.Line, len(items), maxItems)
	}
	for i, item := range items {
		t := &task{name: s.id + "[" + strconv.Itoa(i) + "]", step: s, slot: len(p.tasks), scope: r.scope}
		t.scope.item = item
		t.scope.index = i
		if s.when.perItem() {
			if holds, err := t.scope.holds(s.when); err != nil {
				return err
			} else if !holds {
				continue
			}
		}
		p.tasks = append(p.tasks, t)
	}
	return nil
}

func (r *run) complete(t *task, value any) {
	p := r.of(t.step)
	p.results[t.slot] = value
	p.left = p.left - 1
	if p.left == 0 {
		r.finish(t.step)
	}
}

func (r *run) finish(s *step) {
	p := r.of(s)
	status := "done"
	p.finished = true
	switch {
	case p.skipped:
		status = "skipped"
	case s.forEach != nil:
		p.value = p.results
	default:
		p.value = p.results[0]
	}
	r.finished++
	r.announce(s.id, status)
	for _, next := range s.dependents {
		r.of(next).waiting--
		if r.of(next).waiting == 0 {
			r.unlocked = append(r.unlocked, next)
		}
	}
}

func (r *run) announce(id, status string) {
	r.Events(trace.Event{Type: StepEvent, ID: id, Text: status, Failed: status == "failed", Done: float64(r.finished), Total: float64(len(r.flow.steps))})
}

func (r *run) fail(name string, err error) {
	r.failures = append(r.failures, fmt.Errorf("step %s failed: %w", name, err))
	r.announce(name, "failed")
}

// succeed works out the outputs. One that cannot be had because its step was skipped is null.
func (r *run) succeed(ctx context.Context) (json.RawMessage, error) {
	skipped := func(e *expression) bool {
		return slices.ContainsFunc(e.steps, func(id string) bool { return r.of(r.flow.byID[id]).skipped })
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

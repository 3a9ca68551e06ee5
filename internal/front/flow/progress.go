package flow

import (
	"fmt"
	"slices"
	"strconv"

	"agentchat/internal/base/textutil"
)

// link notes what each step waits for.
func (r *run) link() {
	_, after := r.flow.schedule(r.options.Table)
	begun := r.journal.begunSteps()
	for i, s := range r.flow.steps {
		if begun[s.id] { // it has had its turn, and must be found if it is to be undone
			after[i] = nil
		}
		for _, earlier := range after[i] {
			p := r.progressOf(earlier)
			p.followers = append(p.followers, s)
		}
		r.progressOf(s).waiting = len(s.needs) + len(after[i])
		if r.progressOf(s).waiting == 0 {
			r.unlocked = append(r.unlocked, s)
		}
	}
}

// take returns the next task of the ready step that is first in the file.
func (r *run) take() *task {
	s := r.ready[len(r.ready)-1]
	p := r.progressOf(s)
	t := p.queue[0]
	p.queue = p.queue[1:]
	p.running++
	if len(p.queue) == 0 || p.running == s.parallel {
		r.ready = r.ready[:len(r.ready)-1]
	}
	return t
}

// offer marks s as ready if it has a task to start.
func (r *run) offer(s *step) {
	at, there := slices.BinarySearchFunc(r.ready, s, laterFirst)
	if !there && len(r.progressOf(s).queue) > 0 {
		r.ready = slices.Insert(r.ready, at, s)
	}
}

// unlock works out the tasks of the steps that no longer wait, and takes from the journal those that are done.
func (r *run) unlock() {
	for len(r.unlocked) > 0 {
		s := r.unlocked[len(r.unlocked)-1] // from the end, so that each is appended to ready
		r.unlocked = r.unlocked[:len(r.unlocked)-1]
		p := r.progressOf(s)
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
	p := r.progressOf(s)
	p.skipped = slices.ContainsFunc(s.needs, func(need *step) bool { return r.progressOf(need).skipped })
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
		got := textutil.Brief(string(raw), 100)
		return fmt.Errorf("line %d: for_each needs a list, and got %s", s.forEach.Line, got)
	}
	if len(items) > maxItems {
		return fmt.Errorf("line %d: for_each got %d items, and the limit is %d", s.forEach.Line, len(items), maxItems)
	}
	for i, item := range items {
		t := &task{name: s.id + "[" + strconv.Itoa(i) + "]", step: s, slot: len(p.tasks), scope: r.scope}
		t.scope.item = item
		t.scope.index = i
		if s.when.perItem() {
			holds, err := t.scope.holds(s.when)
			if err != nil {
				return err
			}
			if !holds {
				continue
			}
		}
		p.tasks = append(p.tasks, t)
	}
	return nil
}

func (r *run) complete(t *task, value any) {
	p := r.progressOf(t.step)
	p.results[t.slot] = value
	p.left--
	if p.left == 0 {
		r.finish(t.step)
	}
}

func (r *run) finish(s *step) {
	p := r.progressOf(s)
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
	for _, next := range slices.Concat(s.dependents, p.followers) {
		r.progressOf(next).waiting--
		if r.progressOf(next).waiting == 0 {
			r.unlocked = append(r.unlocked, next)
		}
	}
}

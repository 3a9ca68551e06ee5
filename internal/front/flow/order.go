package flow

import (
	"slices"

	"agentchat/internal/tools"
)

// An access is what a step does to a server.
type access struct {
	server     string
	writes     bool
	everywhere bool // a prompt, whose model may call any tool
}

func accessOf(s *step, table *tools.Table) access {
	if s.action.tool == nil {
		return access{writes: true, everywhere: true}
	}
	tool, err := table.Find(s.action.tool.Text)
	if err != nil {
		return access{writes: true, everywhere: true}
	}
	return access{server: tool.Origin(), writes: !tool.ReadOnly}
}

// schedule returns the steps in an order in which they can run and, by position, the steps that each waits for
// besides its needs. A write waits for the calls listed above it on its server, and those below wait for it.
// Where needs say otherwise, they win.
func (f *Flow) schedule(table *tools.Table) (order []*step, after [][]*step) {
	accesses := make([]access, len(f.steps))
	for i, s := range f.steps {
		accesses[i] = accessOf(s, table)
	}
	order = f.sortedAfter(conflicts(f.steps, accesses))
	return order, conflicts(order, accesses)
}

// conflicts returns, by position, the nearest earlier steps of order that each must not overlap.
func conflicts(order []*step, accesses []access) [][]*step {
	type lane struct{ write, reads []*step } // a server's last write, and its reads since
	after := make([][]*step, len(order))
	lanes := map[string]*lane{}
	var prompt []*step // the last one
	for _, s := range order {
		a := accesses[s.position]
		if a.everywhere {
			after[s.position] = slices.Clone(prompt)
			for _, l := range lanes {
				after[s.position] = slices.Concat(after[s.position], l.write, l.reads)
			}
			clear(lanes)
			prompt = []*step{s}
			continue
		}
		l := lanes[a.server]
		if l == nil {
			l = &lane{write: prompt}
			lanes[a.server] = l
		}
		if a.writes {
			after[s.position] = slices.Concat(l.write, l.reads)
			*l = lane{write: []*step{s}}
		} else {
			after[s.position] = l.write
			l.reads = append(l.reads, s)
		}
	}
	return after
}

// sortedAfter returns the steps so that each follows those it needs and, where that allows, those of wished.
func (f *Flow) sortedAfter(wished [][]*step) (order []*step) {
	waiting := make([]int, len(f.steps))
	placed := make([]bool, len(f.steps))
	isLeft := func(s *step) bool { return !placed[s.position] }
	var free []*step // whose needs are placed; the first in the file is last
	for i, s := range slices.Backward(f.steps) {
		waiting[i] = len(s.needs)
		if waiting[i] == 0 {
			free = append(free, s)
		}
	}
	for len(free) > 0 {
		next := len(free) - 1
		for i, s := range slices.Backward(free) {
			if !slices.ContainsFunc(wished[s.position], isLeft) {
				next = i
				break
			}
		}
		s := free[next]
		free = slices.Delete(free, next, next+1)
		order = append(order, s)
		placed[s.position] = true
		for _, dependent := range s.dependents {
			waiting[dependent.position]--
			if waiting[dependent.position] == 0 {
				at, _ := slices.BinarySearchFunc(free, dependent, laterFirst)
				free = slices.Insert(free, at, dependent)
			}
		}
	}
	return order
}

func laterFirst(a, b *step) int { return b.position - a.position }

package flow

import (
	"errors"
	"slices"
	"strings"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Check looks up the flow's tools, holds the literal arguments to their schemas, and returns Err.
func (f *Flow) Check(table *tools.Table, events trace.Sink) error {
	schemas := map[*tools.Tool]*schema.Schema{}
	for _, a := range f.calls() {
		tool, err := table.Find(a.tool.Text)
		if err != nil {
			f.problem(a.tool.Line, "%v", err)
			continue
		}
		compiled, seen := schemas[tool]
		if !seen {
			compiled, _ = schema.Compile(tool.Schema)
			if tool.Hidden {
				events.Sayf(trace.Warning, "%s:%d: the guard will refuse %s", f.Path, a.tool.Line, tool.Name)
			}
			schemas[tool] = compiled
		}
		if compiled == nil {
			continue // the server is the judge of a schema that cannot be read
		}
		violations, _ := errors.AsType[schema.Violations](compiled.Validate(a.args.JSON()))
		for _, violation := range violations {
			f.blameArguments(a, violation)
		}
	}
	return f.Err()
}

// blameArguments reports a violation if it holds whatever the templates come to.
func (f *Flow) blameArguments(a *action, violation schema.Violation) {
	at := a.args.Get(violation.Path...)
	switch {
	case at == nil || f.templates[at].whole() != nil:
	case violation.Conditional && !f.isLiteral(a.args):
	case violation.Structural || f.isLiteral(at):
		f.problem(at.Line, "the arguments of %s: %s", a.tool.Text, textutil.Brief(violation.String(), 300))
	}
}

// sorted returns the steps so that each follows those it needs. It leaves out any that wait on a cycle.
func (f *Flow) sorted() (order []*step) {
	waiting := make([]int, len(f.steps))
	for i, s := range f.steps {
		waiting[i] = len(s.needs)
		if waiting[i] == 0 {
			order = append(order, s)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, next := range order[i].dependents {
			waiting[next.position]--
			if waiting[next.position] == 0 {
				order = append(order, next)
			}
		}
	}
	return order
}

func (f *Flow) findCycles() {
	const (
		unseen = iota
		onPath
		left
	)
	const mostProblems = 100
	marks := make([]int, len(f.steps))
	var path []*step
	var visit func(*step)
	visit = func(s *step) {
		marks[s.position] = onPath
		path = append(path, s)
		for _, need := range s.needs {
			switch {
			case marks[need.position] == unseen:
				visit(need)
			case marks[need.position] == onPath && len(f.problems) < mostProblems:
				var ids []string
				for _, member := range path[slices.Index(path, need):] {
					ids = append(ids, member.id)
				}
				f.problem(need.line, "a cycle: %s", textutil.Brief(strings.Join(append(ids, need.id), " needs "), 300))
			}
		}
		marks[s.position] = left
		path = path[:len(path)-1]
	}
	for _, s := range f.steps {
		if marks[s.position] == unseen {
			visit(s)
		}
	}
}

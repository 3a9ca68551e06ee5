package flow

import (
	"strings"

	"agentchat/internal/base/rawjson"
)

// A place is where an expression stands, which settles what it may name.
type place struct {
	step   *step // nil in the outputs
	item   bool
	result bool
}

// compileTemplates compiles every ${{ }} under n.
func (p reader) compileTemplates(n *rawjson.Node, at place) *rawjson.Node {
	for _, child := range n.Children() {
		p.compileTemplates(child, at)
	}
	if n.Kind == rawjson.String && strings.Contains(n.Text, opening) {
		t, err := parseTemplate(n.Text)
		p.flow.templates[n] = t
		if err != nil {
			p.flow.problem(n.Line, "%v", err)
		}
		for _, e := range t.expressions {
			p.resolve(e, n.Line, at)
		}
	}
	return n
}

// condition compiles an expression that is written bare or as one whole ${{ }}.
func (p reader) condition(n *rawjson.Node, at place) *expression {
	if n.IsContainer() {
		p.flow.problem(n.Line, "a condition must be an expression; put quotes around one that holds a colon")
		return nil
	}
	source := unwrap(n.Text)
	e, err := compile(source)
	switch {
	case err != nil && strings.Contains(source, opening):
		p.flow.problem(n.Line, "a condition is one expression; leave out the ${{ }} inside it")
	case err != nil:
		p.flow.problem(n.Line, "%v", err)
	default:
		p.resolve(e, n.Line, at)
	}
	return e
}

// unwrap takes off a ${{ }} that is around the whole of source.
func unwrap(source string) string {
	source = strings.TrimSpace(source)
	if inner, wrapped := strings.CutPrefix(source, opening); wrapped {
		end := findClosing(inner)
		if end >= 0 && end+len(closing) == len(inner) {
			return inner[:end]
		}
	}
	return source
}

// resolve checks the names in e, and makes its step need those that it names.
func (p reader) resolve(e *expression, line int, at place) {
	e.line = line
	for _, name := range e.inputs {
		if p.flow.input(name) == nil {
			p.flow.problem(line, "there is no input called %s; declare it under inputs", name)
		}
	}
	for _, id := range e.steps {
		named := p.flow.byID[id]
		switch {
		case named == nil && strings.Contains(e.source, "steps."+id+"-"):
			p.flow.problem(line, `there is no step called %s; write an id that holds a - like steps["my-step"]`, id)
		case named == nil:
			p.flow.problem(line, "there is no step called %s", id)
		case at.step == nil:
			named.read = true
		case named != at.step || !at.result:
			named.read = true
			at.step.needs = append(at.step.needs, named)
		}
	}
	for _, name := range e.names {
		switch name {
		case "item", "index":
			if !at.item {
				p.flow.problem(line, "%s has a value only in a step with for_each", name)
			}
		case "result":
			if !at.result {
				p.flow.problem(line, "result has a value only in expect and undo")
			}
		default:
			p.flow.problem(line, "unknown name %s; write inputs.NAME or steps.ID, and put text in quotes", name)
		}
	}
}

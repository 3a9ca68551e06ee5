package flow

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentchat/internal/textutil"
)

const formatVersion = 1

// The keys of each kind of map. A test holds the JSON Schema to them.
var (
	flowKeys  = []string{"$schema", "version", "name", "description", "inputs", "steps", "outputs"}
	inputKeys = []string{"type", "default", "description", "secret"}
	stepKeys  = []string{"id", "description", "tool", "args", "prompt", "needs", "if", "for_each", "parallel", "expect", "retry", "timeout", "undo"}
	undoKeys  = []string{"tool", "args", "expect", "retry", "timeout"}
	retryKeys = []string{"times", "wait"}
)

var namePattern = pattern(`^[\pL\pN_][\pL\pN_-]*$`)

// pattern compiles when first used, so that a chat does not pay for it.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func (f *Flow) parse(root *node) {
	if !f.isMap(root, "a flow", flowKeys) {
		return
	}
	if version := root.get("version"); version != nil && version.text != strconv.Itoa(formatVersion) {
		f.problem(version.line, "this release reads flows of version %d; upgrade agentchat", formatVersion)
	}
	if inputs := root.get("inputs"); f.isMap(inputs, "inputs", nil) && inputs != nil {
		for _, n := range inputs.children {
			f.parseInput(n)
		}
	}
	switch steps := root.get("steps"); {
	case steps == nil:
		f.problem(root.line, "a flow needs steps")
	case steps.kind != listKind || len(steps.children) == 0:
		f.problem(steps.line, "steps must be a list of one step or more")
	case len(steps.children) > maxSteps:
		f.problem(steps.line, "there are %d steps, and the limit is %d; repeat a step with for_each", len(steps.children), maxSteps)
	default:
		f.parseSteps(steps.children)
	}
	if outputs := root.get("outputs"); !outputs.isNull() && f.isMap(outputs, "outputs", nil) {
		f.outputs = f.templates(outputs, place{})
	}
}

// isMap reports whether n is a map or null, and complains of keys other than known, if there are any.
func (f *Flow) isMap(n *node, what string, known []string) bool {
	if n.isNull() {
		return true
	} else if n.kind != mapKind {
		f.problem(n.line, "%s must be a map", what)
		return false
	}
	for _, child := range n.children {
		if known != nil && !slices.Contains(known, child.key) && !strings.HasPrefix(child.key, "x-") {
			f.problem(child.line, "unknown key %s in %s; it takes %s", child.key, what, strings.Join(known, ", "))
		}
	}
	return true
}

// parseSteps takes the ids first, because a step may name one that is written below it.
func (f *Flow) parseSteps(list []*node) {
	list = slices.DeleteFunc(list, func(n *node) bool { return !f.isMap(n, "a step", stepKeys) })
	for i, n := range list {
		s := &step{position: i, parallel: 1, action: action{line: n.line}}
		switch id := n.get("id"); {
		case id.isNull():
			f.problem(n.line, "a step needs an id")
		case id.kind > textKind || !namePattern().MatchString(id.text):
			f.problem(id.line, "an id is made of letters, digits, _ and -")
		case f.byID[id.text] != nil:
			f.problem(id.line, "duplicate id %s: line %d has it too", id.text, f.byID[id.text].line)
		default:
			s.id = id.text
			s.line = id.line
			f.byID[id.text] = s
		}
		f.steps = append(f.steps, s)
	}
	for i, s := range f.steps {
		f.parseStep(s, list[i])
		slices.SortFunc(s.needs, func(a, b *step) int { return a.position - b.position })
		s.needs = slices.Compact(s.needs)
		for _, need := range s.needs {
			need.dependents = append(need.dependents, s)
		}
	}
}

func (f *Flow) parseStep(s *step, n *node) {
	at := place{step: s}
	if each := n.get("for_each"); each != nil {
		s.forEach = each
		if each.kind == textKind && !strings.Contains(each.text, opening) {
			each.text = opening + each.text + closing
		}
		f.templates(each, at)
		if each.kind != listKind && each.kind != textKind {
			f.problem(each.line, "for_each takes a list, or an expression that gives one")
		}
		at.item = true
	}
	if parallel := n.get("parallel"); parallel != nil {
		s.parallel = f.number(parallel, 1, MaxParallel)
		if s.forEach == nil {
			f.problem(parallel.line, "parallel goes with for_each")
		}
	}
	if when := n.get("if"); when != nil {
		s.when = f.condition(when, at)
	}
	for _, need := range oneOrMore(n.get("needs")) {
		if needed := f.byID[need.text]; needed != nil && need.kind <= textKind {
			s.needs = append(s.needs, needed)
		} else {
			f.problem(need.line, "needs: there is no step called %s", textutil.Brief(strings.Trim(string(need.json()), `"`), 60))
		}
	}
	if prompt := n.get("prompt"); prompt != nil {
		s.prompt = f.templates(prompt, at)
		if n.get("tool") != nil || n.get("args") != nil {
			f.problem(prompt.line, "a step with a prompt takes neither tool nor args")
		} else if prompt.kind != textKind || strings.TrimSpace(prompt.text) == "" {
			f.problem(prompt.line, "prompt must be text")
		}
	}
	f.parseAction(&s.action, n, at)
	if undo := n.get("undo"); !undo.isNull() && f.isMap(undo, "undo", undoKeys) {
		s.undo = &action{line: undo.line}
		at.result = true
		f.parseAction(s.undo, undo, at)
	}
}

func (f *Flow) parseAction(a *action, n *node, at place) {
	if tool := n.get("tool"); tool != nil && tool.kind == textKind {
		a.tool = tool
	} else if a.prompt == nil {
		f.problem(a.line, "the name of a tool is missing; write tool: NAME")
	}
	a.args = &node{kind: mapKind, line: a.line}
	if args := n.get("args"); !args.isNull() {
		a.args = f.templates(args, at)
		if args.kind != mapKind && args.template.whole() == nil {
			f.problem(args.line, "args must be a map, or one ${{ }} that gives a map")
		}
	}
	at.result = true
	for _, condition := range oneOrMore(n.get("expect")) {
		a.expect = append(a.expect, f.condition(condition, at))
	}
	a.timeout = f.duration(n.get("timeout"))
	if retry := n.get("retry"); retry != nil && retry.kind != mapKind {
		a.retries = f.number(retry, 0, maxRetries)
	} else if retry != nil && f.isMap(retry, "retry", retryKeys) {
		if times := retry.get("times"); times == nil {
			f.problem(retry.line, "retry needs times")
		} else {
			a.retries = f.number(times, 0, maxRetries)
			a.wait = f.duration(retry.get("wait"))
		}
	}
}

func oneOrMore(n *node) []*node {
	if n.isNull() {
		return nil
	} else if n.kind == listKind {
		return n.children
	}
	return []*node{n}
}

func (f *Flow) number(n *node, least, most int) int {
	number, err := strconv.Atoi(n.text)
	if err != nil || number < least || number > most {
		f.problem(n.line, "%s must be a whole number from %d to %d", n.key, least, most)
	}
	return number
}

func (f *Flow) duration(n *node) time.Duration {
	if n == nil {
		return 0
	}
	text := n.text
	if isNumber(text) {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		f.problem(n.line, "write %s like 30s or 5m", n.key)
	}
	return d
}

// A place is where an expression stands, which settles what it may name.
type place struct {
	step   *step // nil in the outputs
	item   bool
	result bool
}

// templates compiles every ${{ }} under n.
func (f *Flow) templates(n *node, at place) *node {
	for _, child := range n.children {
		f.templates(child, at)
	}
	if n.kind == textKind && strings.Contains(n.text, opening) {
		var err error
		n.template, err = parseTemplate(n.text)
		if err != nil {
			f.problem(n.line, "%v", err)
		}
		for _, e := range n.template.expressions {
			f.resolve(e, n.line, at)
		}
	}
	return n
}

// condition compiles an expression that is written bare or as one whole ${{ }}.
func (f *Flow) condition(n *node, at place) *expression {
	if n.kind > textKind {
		f.problem(n.line, "a condition must be an expression; put quotes around one that holds a colon")
		return nil
	}
	source := strings.TrimSpace(n.text)
	if inner, wrapped := strings.CutPrefix(source, opening); wrapped {
		if end := findClosing(inner); end >= 0 && end+len(closing) == len(inner) {
			source = inner[:end]
		}
	}
	e, err := compile(source)
	switch {
	case err != nil && strings.Contains(source, opening):
		f.problem(n.line, "a condition is one expression; leave out the ${{ }} inside it")
	case err != nil:
		f.problem(n.line, "%v", err)
	default:
		f.resolve(e, n.line, at)
	}
	return e
}

// resolve checks the names in e, and makes its step need those that it names.
func (f *Flow) resolve(e *expression, line int, at place) {
	e.line = line
	for _, name := range e.inputs {
		if f.input(name) == nil {
			f.problem(line, "there is no input called %s; declare it under inputs", name)
		}
	}
	for _, id := range e.steps {
		switch named := f.byID[id]; {
		case named == nil && strings.Contains(e.source, "steps."+id+"-"):
			f.problem(line, `there is no step called %s; write an id that holds a - like steps["my-step"]`, id)
		case named == nil:
			f.problem(line, "there is no step called %s", id)
		case at.step == nil:
			named.read = true
		case named != at.step || !at.result:
			named.read, at.step.needs = true, append(at.step.needs, named)
		}
	}
	for _, name := range e.names {
		switch name {
		case "item", "index":
			if !at.item {
				f.problem(line, "%s has a value only in a step with for_each", name)
			}
		case "result":
			if !at.result {
				f.problem(line, "result has a value only in expect and undo")
			}
		default:
			f.problem(line, "unknown name %s; write inputs.NAME or steps.ID, and put text in quotes", name)
		}
	}
}

package flow

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/yamltree"
)

const formatVersion = 1

// The keys of each kind of map. A test holds the JSON Schema to them.
var (
	flowKeys  = []string{"$schema", "version", "name", "description", "mcpServers", "inputs", "steps", "outputs"}
	inputKeys = []string{"type", "default", "description", "secret"}
	stepKeys  = []string{
		"id", "description", "tool", "args", "prompt", "needs", "if", "for_each", "parallel",
		"expect", "retry", "timeout", "undo",
	}
	undoKeys  = []string{"tool", "args", "expect", "retry", "timeout"}
	retryKeys = []string{"times", "wait"}
)

var namePattern = textutil.Pattern(`^[\pL\pN_][\pL\pN_-]*$`)

func (f *Flow) parse(root *rawjson.Node) {
	if !f.checkMap(root, "a flow", flowKeys) {
		return
	}
	if version := root.Get("version"); version != nil && version.Text != strconv.Itoa(formatVersion) {
		f.problem(version.Line, "this release reads flows of version %d; upgrade agentchat", formatVersion)
	}
	servers := root.Get("mcpServers")
	if !servers.IsNull() && f.checkMap(servers, "mcpServers", nil) {
		for _, entry := range servers.Children() {
			f.checkMap(entry, "the server "+entry.Key, nil)
			f.Servers.Set(entry.Key, string(entry.JSON()))
		}
	}
	inputs := root.Get("inputs")
	if f.checkMap(inputs, "inputs", nil) {
		for _, n := range inputs.Children() {
			f.parseInput(n)
		}
	}
	steps := root.Get("steps")
	switch {
	case steps == nil:
		f.problem(root.Line, "a flow needs steps")
	case steps.Kind != rawjson.List || len(steps.Children()) == 0:
		f.problem(steps.Line, "steps must be a list of one step or more")
	case len(steps.Children()) > maxSteps:
		f.problem(steps.Line, "there are %d steps, and the limit is %d; repeat a step with for_each",
			len(steps.Children()), maxSteps)
	default:
		f.parseSteps(steps.Children())
	}
	outputs := root.Get("outputs")
	if !outputs.IsNull() && f.checkMap(outputs, "outputs", nil) {
		f.outputs = f.compileTemplates(outputs, place{})
	}
}

// checkMap reports whether n is a map or null, and complains of keys other than known, if there are any.
func (f *Flow) checkMap(n *rawjson.Node, what string, known []string) bool {
	return n.IsNull() || yamltree.CheckMap(n, what, known, f.problem)
}

// parseSteps takes the ids first, because a step may name one that is written below it.
func (f *Flow) parseSteps(list []*rawjson.Node) {
	list = slices.DeleteFunc(list, func(n *rawjson.Node) bool { return !f.checkMap(n, "a step", stepKeys) })
	for i, n := range list {
		s := &step{position: i, parallel: 1, line: n.Line, action: &action{line: n.Line}}
		id := n.Get("id")
		switch {
		case id.IsNull():
			f.problem(n.Line, "a step needs an id")
		case id.IsContainer() || !namePattern().MatchString(id.Text):
			f.problem(id.Line, "an id is made of letters, digits, _ and -")
		case f.byID[id.Text] != nil:
			f.problem(id.Line, "duplicate id %s: line %d has it too", id.Text, f.byID[id.Text].line)
		default:
			s.id = id.Text
			s.line = id.Line
			s.action.line = id.Line
			f.byID[id.Text] = s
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

func (f *Flow) parseStep(s *step, n *rawjson.Node) {
	at := place{step: s}
	if each := n.Get("for_each"); each != nil {
		s.forEach = each
		if each.Kind == rawjson.String && !strings.Contains(each.Text, opening) {
			each.Text = opening + each.Text + closing
		}
		f.compileTemplates(each, at)
		if each.Kind != rawjson.List && each.Kind != rawjson.String {
			f.problem(each.Line, "for_each takes a list, or an expression that gives one")
		}
		at.item = true
	}
	if parallel := n.Get("parallel"); parallel != nil {
		s.parallel = f.number(parallel, 1, MaxParallel)
		if s.forEach == nil {
			f.problem(parallel.Line, "parallel goes with for_each")
		}
	}
	if when := n.Get("if"); when != nil {
		s.when = f.condition(when, at)
	}
	for _, need := range oneOrMore(n.Get("needs")) {
		if needed := f.byID[need.Text]; needed != nil && !need.IsContainer() {
			s.needs = append(s.needs, needed)
		} else {
			f.problem(need.Line, "needs: there is no step called %s", textutil.Brief(textOf(need.JSON()), 60))
		}
	}
	if prompt := n.Get("prompt"); prompt != nil {
		s.action.prompt = f.compileTemplates(prompt, at)
		if n.Get("tool") != nil || n.Get("args") != nil {
			f.problem(prompt.Line, "a step with a prompt takes neither tool nor args")
		} else if prompt.Kind != rawjson.String || strings.TrimSpace(prompt.Text) == "" {
			f.problem(prompt.Line, "prompt must be text")
		}
	}
	f.parseAction(s.action, n, at)
	undo := n.Get("undo")
	if !undo.IsNull() && f.checkMap(undo, "undo", undoKeys) {
		s.undo = &action{line: undo.Line}
		at.result = true
		f.parseAction(s.undo, undo, at)
	}
}

func (f *Flow) parseAction(a *action, n *rawjson.Node, at place) {
	if tool := n.Get("tool"); tool != nil && tool.Kind == rawjson.String {
		a.tool = tool
	} else if a.prompt == nil {
		f.problem(a.line, "the name of a tool is missing; write tool: NAME")
	}
	a.args = &rawjson.Node{Kind: rawjson.Map, Line: a.line}
	if args := n.Get("args"); !args.IsNull() {
		a.args = f.compileTemplates(args, at)
		if args.Kind != rawjson.Map && f.templates[args].whole() == nil {
			f.problem(args.Line, "args must be a map, or one ${{ }} that gives a map")
		}
	}
	at.result = true
	for _, condition := range oneOrMore(n.Get("expect")) {
		a.expect = append(a.expect, f.condition(condition, at))
	}
	a.timeout = f.duration(n.Get("timeout"))
	if retry := n.Get("retry"); retry != nil {
		f.parseRetry(a, retry)
	}
}

// parseRetry takes a number of times, or a map that has one.
func (f *Flow) parseRetry(a *action, retry *rawjson.Node) {
	if retry.Kind != rawjson.Map {
		a.retries = f.number(retry, 0, maxRetries)
		return
	}
	f.checkMap(retry, "retry", retryKeys)
	times := retry.Get("times")
	if times == nil {
		f.problem(retry.Line, "retry needs times")
		return
	}
	a.retries = f.number(times, 0, maxRetries)
	a.wait = f.duration(retry.Get("wait"))
}

func oneOrMore(n *rawjson.Node) []*rawjson.Node {
	if n.IsNull() {
		return nil
	}
	if n.Kind == rawjson.List {
		return n.Children()
	}
	return []*rawjson.Node{n}
}

func (f *Flow) number(n *rawjson.Node, least, most int) int {
	number, err := strconv.Atoi(n.Text)
	if err != nil || number < least || number > most {
		f.problem(n.Line, "%s must be a whole number from %d to %d", n.Key, least, most)
	}
	return number
}

func (f *Flow) duration(n *rawjson.Node) time.Duration {
	if n == nil {
		return 0
	}
	text := n.Text
	if rawjson.IsNumber(text) {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		f.problem(n.Line, "write %s like 30s or 5m", n.Key)
	}
	return d
}

package flow

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

// A reader fills in a flow from its file, and notes what is wrong with that.
type reader struct {
	flow *Flow
}

func (p reader) parse(root *rawjson.Node) {
	if !p.checkMap(root, "a flow", flowKeys) {
		return
	}
	if version := root.Get("version"); version != nil && version.Text != strconv.Itoa(formatVersion) {
		p.flow.problem(version.Line, "this release reads flows of version %d; upgrade agentchat", formatVersion)
	}
	servers := root.Get("mcpServers")
	if !servers.IsNull() && p.checkMap(servers, "mcpServers", nil) {
		for _, entry := range servers.Children() {
			p.checkMap(entry, "the server "+entry.Key, nil)
			p.flow.Servers.Set(entry.Key, string(entry.JSON()))
		}
	}
	inputs := root.Get("inputs")
	if p.checkMap(inputs, "inputs", nil) {
		for _, n := range inputs.Children() {
			p.parseInput(n)
		}
	}
	steps := root.Get("steps")
	switch {
	case steps == nil:
		p.flow.problem(root.Line, "a flow needs steps")
	case steps.Kind != rawjson.List || len(steps.Children()) == 0:
		p.flow.problem(steps.Line, "steps must be a list of one step or more")
	case len(steps.Children()) > maxSteps:
		p.flow.problem(steps.Line, "there are %d steps, and the limit is %d; repeat a step with for_each",
			len(steps.Children()), maxSteps)
	default:
		p.parseSteps(steps.Children())
	}
	outputs := root.Get("outputs")
	if !outputs.IsNull() && p.checkMap(outputs, "outputs", nil) {
		p.flow.outputs = p.compileTemplates(outputs, place{})
	}
}

func (p reader) parseInput(n *rawjson.Node) {
	in := &input{name: n.Key, typ: "string"}
	p.flow.inputs = append(p.flow.inputs, in)
	if !namePattern().MatchString(in.name) {
		p.flow.problem(n.Line, "an input's name is made of letters, digits, _ and -")
	}
	if !p.checkMap(n, "an input, such as {default: 3},", nil) || !p.checkMap(n, "an input", inputKeys) {
		return
	}
	fallback := n.Get("default")
	if fallback != nil {
		in.fallback = fallback.JSON()
		if !fallback.IsNull() {
			in.typ = rawjson.TypeOf(gjson.ParseBytes(in.fallback))
		}
	}
	if typ := n.Get("type"); typ != nil {
		in.typ = typ.Text
		if !slices.Contains(inputTypes, in.typ) {
			p.flow.problem(typ.Line, "unknown type %s; use %s", in.typ, strings.Join(inputTypes, ", "))
		} else if !fallback.IsNull() && !in.takes(in.fallback) {
			p.flow.problem(fallback.Line, "the default of %s is not of the type %s", in.name, in.typ)
		}
	}
	if description := n.Get("description"); description != nil {
		in.description = description.Text
	}
	if secret := n.Get("secret"); secret != nil {
		in.secret = secret.Text == "true"
		if !in.secret && secret.Text != "false" {
			p.flow.problem(secret.Line, "secret must be true or false")
		}
	}
}

// checkMap reports whether n is a map or null, and complains of keys other than known, if there are any.
func (p reader) checkMap(n *rawjson.Node, what string, known []string) bool {
	return n.IsNull() || yamltree.CheckMap(n, what, known, p.flow.problem)
}

// parseSteps takes the ids first, because a step may name one that is written below it.
func (p reader) parseSteps(list []*rawjson.Node) {
	list = slices.DeleteFunc(list, func(n *rawjson.Node) bool { return !p.checkMap(n, "a step", stepKeys) })
	for i, n := range list {
		s := &step{position: i, parallel: 1, line: n.Line, action: &action{line: n.Line}}
		id := n.Get("id")
		switch {
		case id.IsNull():
			p.flow.problem(n.Line, "a step needs an id")
		case id.IsContainer() || !namePattern().MatchString(id.Text):
			p.flow.problem(id.Line, "an id is made of letters, digits, _ and -")
		case p.flow.byID[id.Text] != nil:
			p.flow.problem(id.Line, "duplicate id %s: line %d has it too", id.Text, p.flow.byID[id.Text].line)
		default:
			s.id = id.Text
			s.line = id.Line
			s.action.line = id.Line
			p.flow.byID[id.Text] = s
		}
		p.flow.steps = append(p.flow.steps, s)
	}
	for i, s := range p.flow.steps {
		p.parseStep(s, list[i])
		slices.SortFunc(s.needs, func(a, b *step) int { return a.position - b.position })
		s.needs = slices.Compact(s.needs)
		for _, need := range s.needs {
			need.dependents = append(need.dependents, s)
		}
	}
}

func (p reader) parseStep(s *step, n *rawjson.Node) {
	at := place{step: s}
	if each := n.Get("for_each"); each != nil {
		s.forEach = each
		if each.Kind == rawjson.String && !strings.Contains(each.Text, opening) {
			each.Text = opening + each.Text + closing
		}
		p.compileTemplates(each, at)
		if each.Kind != rawjson.List && each.Kind != rawjson.String {
			p.flow.problem(each.Line, "for_each takes a list, or an expression that gives one")
		}
		at.item = true
	}
	if parallel := n.Get("parallel"); parallel != nil {
		s.parallel = p.number(parallel, 1, MaxParallel)
		if s.forEach == nil {
			p.flow.problem(parallel.Line, "parallel goes with for_each")
		}
	}
	if when := n.Get("if"); when != nil {
		s.when = p.condition(when, at)
	}
	for _, need := range n.Get("needs").OneOrMore() {
		if needed := p.flow.byID[need.Text]; needed != nil && !need.IsContainer() {
			s.needs = append(s.needs, needed)
		} else {
			p.flow.problem(need.Line, "needs: there is no step called %s", textutil.Brief(textOf(need.JSON()), 60))
		}
	}
	if prompt := n.Get("prompt"); prompt != nil {
		s.action.prompt = p.compileTemplates(prompt, at)
		if n.Get("tool") != nil || n.Get("args") != nil {
			p.flow.problem(prompt.Line, "a step with a prompt takes neither tool nor args")
		} else if prompt.Kind != rawjson.String || strings.TrimSpace(prompt.Text) == "" {
			p.flow.problem(prompt.Line, "prompt must be text")
		}
	}
	p.parseAction(s.action, n, at)
	undo := n.Get("undo")
	if !undo.IsNull() && p.checkMap(undo, "undo", undoKeys) {
		s.undo = &action{line: undo.Line}
		at.result = true
		p.parseAction(s.undo, undo, at)
	}
}

func (p reader) parseAction(a *action, n *rawjson.Node, at place) {
	if tool := n.Get("tool"); tool != nil && tool.Kind == rawjson.String {
		a.tool = tool
	} else if a.prompt == nil {
		p.flow.problem(a.line, "the name of a tool is missing; write tool: NAME")
	}
	a.args = &rawjson.Node{Kind: rawjson.Map, Line: a.line}
	if args := n.Get("args"); !args.IsNull() {
		a.args = p.compileTemplates(args, at)
		if args.Kind != rawjson.Map && p.flow.templates[args].whole() == nil {
			p.flow.problem(args.Line, "args must be a map, or one ${{ }} that gives a map")
		}
	}
	at.result = true
	for _, condition := range n.Get("expect").OneOrMore() {
		a.expect = append(a.expect, p.condition(condition, at))
	}
	a.timeout = p.duration(n.Get("timeout"))
	if retry := n.Get("retry"); retry != nil {
		p.parseRetry(a, retry)
	}
}

// parseRetry takes a number of times, or a map that has one.
func (p reader) parseRetry(a *action, retry *rawjson.Node) {
	if retry.Kind != rawjson.Map {
		a.retries = p.number(retry, 0, maxRetries)
		return
	}
	p.checkMap(retry, "retry", retryKeys)
	times := retry.Get("times")
	if times == nil {
		p.flow.problem(retry.Line, "retry needs times")
		return
	}
	a.retries = p.number(times, 0, maxRetries)
	a.wait = p.duration(retry.Get("wait"))
}

func (p reader) number(n *rawjson.Node, least, most int) int {
	number, err := strconv.Atoi(n.Text)
	if err != nil || number < least || number > most {
		p.flow.problem(n.Line, "%s must be a whole number from %d to %d", n.Key, least, most)
	}
	return number
}

func (p reader) duration(n *rawjson.Node) time.Duration {
	if n == nil {
		return 0
	}
	text := n.Text
	if rawjson.IsNumber(text) {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		p.flow.problem(n.Line, "write %s like 30s or 5m", n.Key)
	}
	return d
}

// Package flow runs a graph of tool calls with no model. parse.go and check.go find what is wrong with a file,
// run.go schedules its steps, and journal.go lets a run that was cut off go on.
package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/yamltree"
)

// The limits. docs/flows.md states them.
const (
	maxSteps      = 20_000
	maxItems      = 100_000
	maxExpression = 10_000
	maxValue      = 32 << 20
	maxRetries    = 100

	DefaultParallel = 8
	MaxParallel     = 64
)

// A Flow is a file that has been read. It can be run only if it has no problems.
type Flow struct {
	Path      string
	Servers   rawjson.Object // the entries of its mcpServers
	digest    string
	inputs    []*input
	steps     []*step // in the order of the file
	byID      map[string]*step
	outputs   *rawjson.Node
	problems  []problem
	templates map[*rawjson.Node]*template // of each string that holds ${{ }}
}

// An action is a call and how to try it: a step, or its undo.
type action struct {
	line    int
	tool    *rawjson.Node // nil for a prompt
	prompt  *rawjson.Node
	args    *rawjson.Node
	expect  []*expression
	retries int
	wait    time.Duration // between tries; 0 backs off
	timeout time.Duration
}

type step struct {
	action   *action
	line     int
	id       string
	position int
	when     *expression
	forEach  *rawjson.Node
	parallel int // items at once
	undo     *action

	needs      []*step
	dependents []*step
	read       bool // a template or a condition outside this step names its result
}

// A problem is something wrong at a line of the file.
type problem struct {
	Line int
	Text string
}

// Load reads the flow at path. Unless the file cannot be parsed, what is wrong with it waits in Err.
func Load(path string) (*Flow, error) {
	text, err := store.ReadText(path)
	if errors.Is(err, store.ErrNotUTF8) {
		return nil, err // it has its own hint
	}
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot read the flow: %w", err),
			cmp.Or(fault.Hint(err), "give the path of a YAML or JSON file"))
	}
	return Parse(path, string(text))
}

// Parse is Load for a file's text.
func Parse(path, text string) (*Flow, error) {
	if len(text) > yamltree.MaxSize {
		err := fmt.Errorf("%s is over the limit of %d MiB", path, yamltree.MaxSize>>20)
		return nil, fault.Usage(err, "repeat a step with for_each, and pass large data as an input")
	}
	f := &Flow{
		Path:      path,
		digest:    store.Digest(yamltree.Normalize(text)),
		byID:      map[string]*step{},
		outputs:   &rawjson.Node{Kind: rawjson.Map},
		templates: map[*rawjson.Node]*template{},
	}
	root, err := yamltree.Read(text)
	if unreadable, ok := errors.AsType[*yamltree.Error](err); ok {
		f.problem(unreadable.Line, "%s", unreadable.Text)
		return nil, f.Err()
	}
	reader{f}.parse(root)
	f.findCycles()
	return f, nil
}

func (f *Flow) problem(line int, format string, args ...any) {
	f.problems = append(f.problems, problem{line, fmt.Sprintf(format, args...)})
}

// Err returns the problems found so far, each after its line number, or nil.
func (f *Flow) Err() error {
	const most = 50
	if len(f.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(f.problems, func(a, b problem) int { return cmp.Compare(a.Line, b.Line) })
	f.problems = slices.Compact(f.problems)
	var lines []string
	if len(f.problems) > 1 {
		lines = append(lines, fmt.Sprintf("the flow has %d problems", len(f.problems)))
	}
	for _, p := range f.problems[:min(most, len(f.problems))] {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", f.Path, p.Line, p.Text))
	}
	const hint = "nothing was run; `agentchat flow --help` shows the format, and `agentchat mcp list` the tools"
	return fault.Usage(errors.New(strings.Join(lines, "\n")), hint)
}

// Len returns the number of steps.
func (f *Flow) Len() int { return len(f.steps) }

// NeedsModel reports whether any step is a prompt.
func (f *Flow) NeedsModel() bool {
	return slices.ContainsFunc(f.steps, func(s *step) bool { return s.action.prompt != nil })
}

// LongestTimeout returns the longest time that the file gives any tool.
func (f *Flow) LongestTimeout() (longest time.Duration) {
	for _, a := range f.calls() {
		longest = max(longest, a.timeout)
	}
	return longest
}

// ToolNames returns the names of the tools that the steps and their undos call.
func (f *Flow) ToolNames() (names []string) {
	for _, a := range f.calls() {
		names = append(names, a.tool.Text)
	}
	return names
}

// calls returns the actions that name a tool.
func (f *Flow) calls() (calls []*action) {
	for _, s := range f.steps {
		for _, a := range []*action{s.action, s.undo} {
			if a != nil && a.tool != nil {
				calls = append(calls, a)
			}
		}
	}
	return calls
}

// name is what a does, in a word.
func (a *action) name() string {
	if a.tool == nil {
		return "prompt"
	}
	return a.tool.Text
}

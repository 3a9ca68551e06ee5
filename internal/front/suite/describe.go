package suite

import (
	"fmt"
	"strings"

	"agentchat/internal/base/textutil"
)

// A Line is one line of a failure's description. Both parts are safe to show.
type Line struct{ Label, Text string }

// Describe tells what went wrong in f, with at most about size characters of each value.
func (f Failure) Describe(size int) (lines []Line) {
	add := func(label, text string) { lines = append(lines, Line{label, text}) }
	// A value is JSON, and so one line already. Its spaces may be just what is wrong.
	value := func(raw []byte) string {
		text := []rune(textutil.Visible(string(raw)))
		if len(text) > size {
			return string(text[:size]) + "…"
		}
		return string(text)
	}
	if f.Error != "" {
		add("error", textutil.Brief(f.Error, 4*size))
	}
	for _, reason := range f.Reasons {
		if reason.Line == 0 {
			add("failed", textutil.Brief(reason.Text, 2*size))
			continue
		}
		add("expected", fmt.Sprintf("%s  (line %d)", textutil.Brief(reason.Text, 2*size), reason.Line))
		if reason.Error != "" {
			add("but", textutil.Brief(reason.Error, 2*size))
		}
		for _, v := range reason.Values {
			add("but", textutil.Brief(v.Of, size)+" is "+value(v.Is))
		}
	}
	for _, call := range f.Calls {
		add("call", textutil.Brief(call.Tool, size)+" "+value(call.Args))
		mark := "→ "
		if call.Failed {
			mark = "✗ "
		}
		add("", mark+value(call.Result))
	}
	if f.Answer != "" && len(f.Calls) == 0 {
		add("calls", "none")
	}
	if f.Answer != "" {
		add("answer", textutil.Brief(f.Answer, 2*size))
	}
	return lines
}

// Summary is the first thing that went wrong, in one line.
func (f Failure) Summary() string {
	if len(f.Reasons) == 0 {
		return textutil.Brief(f.Error, 300)
	}
	return textutil.Brief(f.Reasons[0].Text, 300)
}

// A Group is the runs of a case that failed in the same way, and the first of them.
type Group struct {
	First Failure
	Runs  []int
}

// Groups sorts r's failures by their error, or by the expressions that failed.
func (r *Result) Groups() (groups []*Group) {
	byCause := map[string]*Group{}
	for _, failure := range r.Failures {
		cause := []string{failure.Error}
		for _, reason := range failure.Reasons {
			cause = append(cause, reason.Text)
		}
		key := strings.Join(cause, "\n")
		if byCause[key] == nil {
			byCause[key] = &Group{First: failure}
			groups = append(groups, byCause[key])
		}
		byCause[key].Runs = append(byCause[key].Runs, failure.Run)
	}
	return groups
}

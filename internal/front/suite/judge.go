package suite

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/front/flow"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// An Observation is what one run of a case did.
type Observation struct {
	Model    string // the name of the one that answered
	Calls    []Call // if the case has a result, that comes first; none if it could not be tried
	Answer   string // of the last turn
	Turns    []Turn // of a prompt case
	Steps    int
	Usage    trace.Usage
	Elapsed  time.Duration // without the servers' start
	Mistakes []string      // what fails the run, whatever it expects
	Err      error         // why the run says nothing about the case, such as an outage
}

// A Call is one that a run made.
type Call struct {
	Tool   string          `json:"tool"`
	Args   json.RawMessage `json:"args"`
	Result json.RawMessage `json:"result"`
	Failed bool            `json:"failed"`

	outcome tools.Outcome
}

// NewCall returns a call of tool that is yet to finish.
func NewCall(tool string, args json.RawMessage) Call {
	if !json.Valid(args) { // a model may write anything
		args = rawjson.Encode(string(args))
	}
	return Call{Tool: tool, Args: args, Result: json.RawMessage("null")}
}

// Finish notes the call's result.
func (c *Call) Finish(result tools.Result) {
	c.Result = flow.DataOf(result)
	c.Failed = result.Failed
	c.outcome = result.Outcome
}

func (c *Call) wasNotSent() bool { return c.Failed && c.outcome == tools.NotSent }

// A Reason is why a run failed: an expression of the file, with its line and values, or else a sentence.
type Reason struct {
	Text   string  `json:"text"`
	Line   int     `json:"line,omitempty"`
	Values []Value `json:"values,omitempty"`
	Error  string  `json:"error,omitempty"` // why the expression could not be worked out
}

// A Value is what a part of an expression gave.
type Value struct {
	Of string          `json:"of"`
	Is json.RawMessage `json:"is"`
}

// judge returns why the run failed, or nil if it passed.
func (c *Case) judge(seen Observation, in *folder) (reasons []Reason) {
	for _, mistake := range seen.Mistakes {
		reasons = append(reasons, Reason{Text: mistake})
	}
	if c.hasResult() {
		if len(seen.Calls) == 0 {
			return reasons
		}
		if wrong := c.wrongOutcome(seen.Calls[0]); wrong != "" {
			return append(reasons, Reason{Text: wrong})
		}
	}
	facts, err := c.facts(seen, in)
	if err != nil {
		return append(reasons, Reason{Text: err.Error()})
	}
	for _, e := range c.expect {
		if name := e.misnamed(seen.Calls); name != "" {
			problem := "the tool is called " + name + " here; write that, or use endsWith"
			reasons = append(reasons, Reason{Text: e.assertion.String(), Line: e.line, Error: problem})
			continue
		}
		holds, terms, err := e.assertion.Check(facts)
		if holds {
			continue
		}
		reason := Reason{Text: e.assertion.String(), Line: e.line}
		if err != nil {
			reason.Error = err.Error()
		}
		for _, term := range terms {
			if term.Source != "calls" { // a failure lists them anyway
				reason.Values = append(reason.Values, Value{term.Source, term.Value})
			}
		}
		reasons = append(reasons, reason)
	}
	return reasons
}

// misnamed returns the tool of a call that e compares with its name less the prefix. That never matches,
// so none(calls, .tool == "erase") would hold even though files__erase was called.
func (e expectation) misnamed(calls []Call) string {
	names := e.assertion.ComparedWith("tool")
	for _, call := range calls {
		_, own, hasPrefix := strings.Cut(call.Tool, "__")
		if hasPrefix && slices.Contains(names, own) && !slices.Contains(names, call.Tool) {
			return call.Tool
		}
	}
	return ""
}

// wrongOutcome takes only the tool's own error for `fails`: a refusal, a timeout or a crash is not one.
func (c *Case) wrongOutcome(call Call) string {
	switch {
	case call.wasNotSent():
		return "the call was not sent"
	case call.Failed && call.outcome == tools.Unknown:
		return "the call got no answer"
	case call.Failed && !c.fails:
		return "the call failed"
	case !call.Failed && c.fails:
		return "the call should have failed, and it succeeded"
	}
	return ""
}

func (c *Case) facts(seen Observation, in *folder) (flow.Facts, error) {
	values := map[string]json.RawMessage{
		"answer": rawjson.Encode(seen.Answer),
		"calls":  rawjson.Encode(append([]Call{}, seen.Calls...)),
		"steps":  rawjson.Encode(seen.Steps),
		"tokens": rawjson.Encode(seen.Usage.Input + seen.Usage.Output),
		"ms":     rawjson.Encode(seen.Elapsed.Milliseconds()),
	}
	if c.hasResult() {
		values["result"] = seen.Calls[0].Result
		values["calls"] = rawjson.Encode(seen.Calls[1:]) // a flow's steps
	}
	if slices.ContainsFunc(c.expect, func(e expectation) bool { return e.assertion.Uses("changed") }) {
		paths, err := in.changed(c.files)
		if err != nil {
			return flow.Facts{}, fmt.Errorf("cannot tell which files changed: %w", err)
		}
		values["changed"] = rawjson.Encode(paths)
	}
	return flow.Facts{Values: values, Functions: map[string]func(string) (any, error){"file": in.read}}, nil
}

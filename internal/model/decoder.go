package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A callDecoder reads a reply whose calls may be written as text. It holds back what may be a call, and shows
// the rest as it streams.
type callDecoder struct {
	request     loop.Request
	show, think func(string)
	answer      string // the name of the choice that answers, if the reply is constrained

	state      decoderState
	held       strings.Builder
	hasThought bool // it has been shown, as reasoning
	reader     answerReader
	malformed  bool // finish found that a constrained reply broke its form
}

type decoderState int

const (
	undecided decoderState = iota
	inProse                // it is no call, so everything is shown
	inAnswer               // inside the text of a constrained answer
)

const (
	literal      = `"(?:[^"\\]|\\.)*"`
	thoughtField = `(?:"thought"\s*:\s*(` + literal + `)\s*,\s*)?`
)

var (
	constrainedStart = textutil.Pattern(`^\s*\{\s*` + thoughtField + `"tool"\s*:\s*(` + literal + `)`)
	answerStart      = textutil.Pattern(`^\s*,\s*"arguments"\s*:\s*\{\s*"text"\s*:\s*"`)
)

func (d *callDecoder) write(text string) {
	switch d.state {
	case inProse:
		d.show(text)
	case inAnswer:
		d.reader.write(text)
	case undecided:
		d.held.WriteString(text)
		d.decide()
	}
}

func (d *callDecoder) take() string {
	defer d.held.Reset()
	return d.held.String()
}

func (d *callDecoder) decide() {
	const longestStart = 4000
	start := textutil.Clip(d.held.String(), longestStart)
	if !mayBeWritten(start) {
		d.state = inProse
		d.show(d.take())
		return
	}
	name := constrainedStart().FindStringSubmatch(start)
	if d.answer == "" || name == nil {
		return
	}
	if !d.hasThought {
		d.hasThought = true
		d.think(gjson.Parse(name[1]).Str)
	}
	if !d.isAnswer(gjson.Parse(name[2]).Str) {
		return
	}
	if opening := answerStart().FindString(start[len(name[0]):]); opening != "" {
		d.state = inAnswer
		d.reader = answerReader{show: d.show, opening: name[0] + opening}
		d.reader.write(d.take()[len(d.reader.opening):])
	}
}

func (d *callDecoder) isAnswer(name string) bool {
	return d.answer != "" && name != "" && (name == d.answer || name == d.request.Constraint.Decline)
}

// finish returns the calls that the reply consisted of. If it was anything else, that has now been shown.
func (d *callDecoder) finish() []writtenCall {
	if d.state != undecided {
		d.malformed = d.state == inAnswer && !d.reader.isWhole()
		return nil
	}
	text := d.take()
	calls := parseWritten(text)
	if len(calls) == 1 && d.isAnswer(calls[0].name) { // with its keys in another order
		d.show(gjson.Get(calls[0].args, "text").String())
		return nil
	}
	if start := constrainedStart().FindStringSubmatch(text); calls == nil && d.answer != "" && start != nil {
		// The call was cut off: the model is told, and it is not run.
		calls = []writtenCall{{name: gjson.Parse(start[2]).Str, args: "{"}}
	}
	isUnknown := func(call writtenCall) bool { return !d.knows(call.name) }
	if calls == nil || slices.ContainsFunc(calls, isUnknown) {
		d.malformed = d.answer != "" && strings.HasPrefix(strings.TrimSpace(text), "{") && !gjson.Valid(text)
		d.show(text)
		return nil
	}
	return calls
}

// isAmbiguous reports whether a value of call may have been ended by a tag that was part of it.
func (d *callDecoder) isAmbiguous(call writtenCall) bool {
	table, _ := tools.Merge(nil, d.request.Tools, false)
	tool := table.Intended(call.name)
	if call.ambiguous || tool == nil {
		return call.ambiguous
	}
	known := schema.Properties(tool.Schema)
	isForeign := func(key string) bool { return !slices.Contains(known, key) }
	return len(known) > 0 && slices.ContainsFunc(call.laterKeys, isForeign)
}

// knows reports whether name is a tool's, offered or not, give or take the slips that the executor repairs.
func (d *callDecoder) knows(name string) bool {
	if d.request.Knows != nil && d.request.Knows(name) {
		return true
	}
	table, _ := tools.Merge(nil, d.request.Tools, false)
	return table.Intended(name) != nil
}

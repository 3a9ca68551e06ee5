package model

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/loop"
	"agentchat/internal/textutil"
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
}

type decoderState int

const (
	undecided decoderState = iota
	inProse                // it is no call, so everything is shown
	inAnswer               // inside the text of a constrained answer
	pastAnswer
)

const (
	literal       = `"(?:[^"\\]|\\.)*"`
	thoughtField  = `(?:"thought"\s*:\s*(` + literal + `)\s*,\s*)?`
	unicodeEscape = `\\u[dD][89abAB]\w\w\\u\w{4}|\\u[dD][^89abAB]\w\w|\\u[^dD]\w{3}`
)

var (
	constrainedStart = textutil.Pattern(`^\s*\{\s*` + thoughtField + `"tool"\s*:\s*(` + literal + `)`)
	answerStart      = textutil.Pattern(`^\s*,\s*"arguments"\s*:\s*\{\s*"text"\s*:\s*"`)
	// A string's content up to its end, or to an escape or a surrogate pair that has not all arrived.
	wholeCharacters = textutil.Pattern(`^(?:[^"\\]|\\[^u]|` + unicodeEscape + `)*`)
)

func (d *callDecoder) write(text string) {
	switch d.state {
	case inProse:
		d.show(text)
	case inAnswer:
		d.writeAnswer(d.take() + text)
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
	if gjson.Parse(name[2]).Str != d.answer {
		return
	}
	if opening := answerStart().FindString(start[len(name[0]):]); opening != "" {
		d.state = inAnswer
		d.writeAnswer(d.take()[len(name[0])+len(opening):])
	}
}

// writeAnswer shows more of a JSON string's content.
func (d *callDecoder) writeAnswer(escaped string) {
	whole := wholeCharacters().FindString(escaped)
	if whole != "" {
		content := strings.NewReplacer("\n", `\n`, "\t", `\t`, "\r", `\r`).Replace(whole) // some grammars let these in
		d.show(gjson.Parse(`"` + content + `"`).Str)
	}
	rest := escaped[len(whole):]
	const longestEscape = len(`\ud83d\ude00`)
	switch {
	case strings.HasPrefix(rest, `"`):
		d.state = pastAnswer
	case len(rest) >= longestEscape: // a broken escape
		d.show("\ufffd")
		d.writeAnswer(rest[len(`\ud83d`):])
	default:
		d.held.WriteString(rest)
	}
}

// finish returns the calls that the reply consisted of. If it was anything else, that has now been shown.
func (d *callDecoder) finish() []writtenCall {
	if d.state != undecided {
		return nil
	}
	text := d.take()
	calls := parseWritten(text)
	if len(calls) == 1 && d.answer != "" && calls[0].name == d.answer { // with its keys in another order
		d.show(gjson.Get(calls[0].args, "text").String())
		return nil
	}
	if start := constrainedStart().FindStringSubmatch(text); calls == nil && d.answer != "" && start != nil {
		// The call was cut off: the model is told, and it is not run.
		calls = []writtenCall{{name: gjson.Parse(start[2]).Str, args: "{"}}
	}
	isUnknown := func(call writtenCall) bool { return !d.knows(call.name) }
	if calls == nil || slices.ContainsFunc(calls, isUnknown) {
		d.show(text)
		return nil
	}
	return calls
}

// knows reports whether name is a tool's, offered or not, give or take the slips that the executor repairs.
func (d *callDecoder) knows(name string) bool {
	if d.request.Knows != nil && d.request.Knows(name) {
		return true
	}
	table, _ := tools.Merge(nil, d.request.Tools, false)
	return table.Intended(name) != nil
}

package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
)

const maxCalls = 1000 // in one reply

type partialCall struct {
	index int
	id    string
	names []string // every piece of the name
	name  string   // the best reading of them without knowing the tools
	args  []byte
	extra json.RawMessage

	ambiguous bool // it was written as text that can be read in more than one way
}

// hasWholeArguments reports whether the arguments are an object, other than the {} that some send ahead of them.
func (c *partialCall) hasWholeArguments() bool {
	return len(c.args) > len("{}") && bytes.HasSuffix(bytes.TrimSpace(c.args), []byte("}")) && json.Valid(c.args)
}

func (b *replyBuilder) AddCall(delta wire.CallDelta) {
	if len(b.calls) > maxCalls {
		return // checkLimits ends the stream
	}
	b.size += len(delta.ID) + len(delta.Name) + len(delta.Args) + len(delta.Extra)
	call := b.callContinuedBy(delta)
	if call == nil {
		call = &partialCall{index: delta.Index}
		b.calls = append(b.calls, call)
	}
	call.id = cmp.Or(call.id, delta.ID)
	call.addName(delta.Name)
	call.addArguments(delta.Args)
	if delta.Extra != nil {
		call.extra = delta.Extra
	}
}

func (c *partialCall) addName(name string) {
	if name == "" || len(c.names) >= maxNameLength {
		return
	}
	c.names = append(c.names, name)
	switch {
	case strings.HasPrefix(name, c.name): // repeated, whole or growing
		c.name = name
	case len(c.args) == 0:
		c.name += name
	}
}

func (c *partialCall) addArguments(args string) {
	if string(c.args) == "{}" && strings.HasPrefix(args, "{") { // a placeholder came first
		c.args = []byte(args)
		return
	}
	if (args == "{}" || args == string(c.args)) && c.hasWholeArguments() { // a placeholder or a copy came last
		return
	}
	c.args = append(c.args, args...)
}

// callContinuedBy returns the call that delta belongs to, or nil if delta starts one.
func (b *replyBuilder) callContinuedBy(delta wire.CallDelta) *partialCall {
	var latest *partialCall
	for _, call := range slices.Backward(b.calls) {
		if delta.Index != wire.NoIndex && call.index != delta.Index {
			continue
		}
		if latest == nil {
			latest = call
		}
		if delta.ID != "" && call.id == delta.ID {
			latest = call
			break
		}
	}
	switch {
	case latest == nil || delta.Name == "" || latest.name == "":
		return latest
	case delta.ID != "" && latest.id != "" && delta.ID != latest.id:
		return nil
	// Where ids do not tell calls apart, what follows whole arguments can.
	case delta.Name != latest.name && (string(latest.args) == "{}" || latest.hasWholeArguments()):
		return nil
	case latest.id != "" && delta.Args == string(latest.args): // the same call, sent again
		return latest
	case strings.HasPrefix(delta.Args, "{") && latest.hasWholeArguments():
		return nil
	}
	return latest
}

// toolName returns the tool that the pieces of the name spell, whether they were split, repeated or changed.
func (c *partialCall) toolName(names *nameTable) string {
	for _, sent := range append([]string{strings.Join(c.names, ""), c.name}, c.names...) {
		if name, known := names.toReal[sent]; known {
			return name
		}
	}
	return c.name // it may be a tool that is not loaded
}

func finishCalls(partials []*partialCall, request loop.Request, names *nameTable, ending loop.Ending) []loop.Call {
	var calls []loop.Call
	for _, partial := range partials {
		if partial.name == "" && len(partial.args) == 0 {
			continue
		}
		call := loop.Call{ID: partial.id, Name: partial.toolName(names), Extra: partial.extra}
		if call.ID == "" || isUsedID(call.ID, calls, request.Messages) {
			call.ID = "call_" + rand.Text()[:16]
		}
		var ok bool
		call.Args, ok = parseArguments(string(partial.args))
		switch {
		case ending != loop.Complete: // valid JSON proves nothing, since some servers close what was cut
			cause, _ := ending.Explain()
			call.Problem = "the reply was cut off (" + cause + "), so none of its calls was run; " +
				"send them again with complete arguments, fewer or shorter at a time"
		case partial.ambiguous:
			call.Problem = "it is unclear where a value ends, so the call was not run; use only the tool's own " +
				`parameters, once each, and send it as JSON: <tool_call>{"name": …, "arguments": {…}}</tool_call>`
		case !ok:
			call.Problem = "the arguments were cut off or are not a JSON object, so the call was not run; " +
				"send it again with complete arguments"
		}
		calls = append(calls, call)
	}
	return calls
}

// isUsedID reports whether a call of this reply or of an earlier one has id.
func isUsedID(id string, calls []loop.Call, history []*loop.Message) bool {
	hasID := func(call loop.Call) bool { return call.ID == id }
	if slices.ContainsFunc(calls, hasID) {
		return true
	}
	return slices.ContainsFunc(history, func(m *loop.Message) bool { return slices.ContainsFunc(m.Calls, hasID) })
}

// parseArguments returns args as one JSON object, or {} and false if that would take a guess.
func parseArguments(args string) (json.RawMessage, bool) {
	encodedTwice := gjson.Parse(args).Type == gjson.String && json.Valid([]byte(args))
	if encodedTwice {
		args = gjson.Parse(args).Str
	}
	if !rawjson.IsObject(args) {
		args = strings.TrimSpace(args)
		return json.RawMessage("{}"), args == "" || args == "null"
	}
	return rawjson.Compact(args), true
}

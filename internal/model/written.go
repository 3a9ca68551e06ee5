package model

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// A writtenCall is a call that a model wrote as text.
type writtenCall struct {
	name, args string
	ambiguous  bool     // its tags can be read in more than one way
	laterKeys  []string // of the parameter tags after the first, which could be part of a value
}

// What models' templates put around calls. Each may be missing.
var (
	callOpening = textutil.Pattern(`^(?:\s*(?:<tool_calls?>|<\|tool_call\|>|<\|python_tag\|>|<function_call>|` +
		"\\[TOOL_CALLS\\]|```(?:json|xml|tool_call|tool_code)?))*\\s*")
	callClosing = textutil.Pattern("^(?:\\s*(?:</tool_calls?>|</function_call>|<\\|eom_id\\|>|[,;]))*\\s*(?:```)?\\s*")
)

// parseWritten returns the calls that text consists of. If it holds anything else, as when it quotes a call, there
// are none.
func parseWritten(text string) (calls []writtenCall) {
	for text = strings.TrimSpace(text); text != ""; {
		text = text[len(callOpening().FindString(text)):]
		found, length := firstWritten(text)
		if found == nil || len(calls) > maxCalls {
			return nil
		}
		calls = append(calls, found...)
		text = text[length:]
		text = text[len(callClosing().FindString(text)):]
	}
	return calls
}

// firstWritten reads the call, or list of calls, that text starts with, and says how long that is.
func firstWritten(text string) (calls []writtenCall, length int) {
	if call, length := taggedCall(text); length > 0 {
		return []writtenCall{call}, length
	}
	value := gjson.Parse(text)
	if value.Type != gjson.JSON {
		return nil, 0
	}
	var raw json.RawMessage
	if json.NewDecoder(strings.NewReader(text)).Decode(&raw) != nil {
		return nil, 0
	}
	for _, item := range gjson.ParseBytes(raw).Array() { // an object counts as a list of one
		call, ok := callIn(item)
		if !ok {
			return nil, 0
		}
		calls = append(calls, call)
	}
	return calls, len(raw)
}

// callIn reads an object that has a name, arguments and nothing else. Data that merely has a "name" is no call.
func callIn(object gjson.Result) (call writtenCall, ok bool) {
	if inner := object.Get("function"); inner.IsObject() {
		object = inner
	}
	hasArguments := false
	for _, m := range rawjson.Members(object) {
		switch m.Key {
		case "name", "tool", "function":
			call.name = gjson.Parse(m.Raw).Str
		case "arguments", "parameters", "args", "input":
			call.args = m.Raw
			hasArguments = true
		case "id", "type", "thought":
		default:
			return call, false
		}
	}
	_, readable := parseArguments(call.args)
	return call, call.name != "" && hasArguments && readable
}

// mayBeWritten reports whether a reply that begins with start could still turn out to be calls.
func mayBeWritten(start string) bool {
	const longestOpening = 40
	start = strings.TrimSpace(textutil.Clip(start, 10*longestOpening))
	rest := start[len(callOpening().FindString(start)):]
	if strings.HasPrefix(rest, "[") {
		rest = strings.TrimSpace(rest[1:])
	}
	if rest == "" || rest[0] == '{' || strings.HasPrefix(rest, "<function=") {
		return true
	}
	isUnfinished := len(start) < longestOpening && !strings.ContainsAny(rest, " \n")
	return isUnfinished && strings.ContainsAny(start[:1], "<[`")
}

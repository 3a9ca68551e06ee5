// Package repeat notices a model that makes the same calls and gets the same results.
package repeat

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

// longestCycle is the most calls in a cycle that counts as a repeat.
const longestCycle = 4

// A Detector remembers the calls of one turn. Its zero value has seen none.
type Detector struct{ past []pastCall }

// A pastCall is digests, since arguments and results can be large.
type pastCall struct{ call, result string }

// Add notes a call that has run.
func (d *Detector) Add(tool string, args json.RawMessage, result tools.Result) {
	d.past = append(d.past, pastCall{callDigest(tool, args), resultDigest(result)})
}

// Repeated reports whether an earlier call matches the latest in arguments and result.
func (d *Detector) Repeated() bool {
	last := len(d.past) - 1
	return last > 0 && slices.Contains(d.past[:last], d.past[last])
}

// Circled reports whether the latest call began a cycle again, after so many rounds with the same results.
func (d *Detector) Circled(rounds int) bool {
	last := len(d.past) - 1
	return last > 0 && expected(d.past[:last], d.past[last].call, rounds) == d.past[last]
}

// WouldCircle is Circled for a call that is yet to run.
func (d *Detector) WouldCircle(tool string, args json.RawMessage, rounds int) bool {
	return rounds > 0 && len(d.past) >= rounds && expected(d.past, callDigest(tool, args), rounds) != pastCall{}
}

// expected returns the first call of the cycle that past ends with so many rounds of, if that is call.
func expected(past []pastCall, call string, rounds int) pastCall {
	for cycle := 1; rounds > 0 && cycle <= longestCycle && cycle*rounds <= len(past); cycle++ {
		recent := past[len(past)-cycle*rounds:]
		if slices.Equal(recent[:len(recent)-cycle], recent[cycle:]) && recent[0].call == call {
			return recent[0]
		}
	}
	return pastCall{}
}

// callDigest is the same for calls that differ only in how their arguments are spelled.
func callDigest(tool string, args json.RawMessage) string {
	return store.Digest(tool + string(rawjson.Encode(plainValue(rawjson.Decode(args)))))
}

// resultDigest leaves out our own advice, and the id of a held result, which differs every time.
func resultDigest(result tools.Result) string {
	result.Advice = ""
	return store.Digest(strings.Replace(result.String(), result.HeldAs, "", 1))
}

// plainValue gives each number one spelling, and drops the members that are null.
func plainValue(value any) any {
	switch value := value.(type) {
	case json.Number:
		if !strings.ContainsAny(string(value), ".eE") {
			return value // exact, however large
		}
		if number, err := value.Float64(); err == nil {
			return number
		}
	case []any:
		for i, item := range value {
			value[i] = plainValue(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		for key, member := range value {
			value[key] = plainValue(member)
		}
	}
	return value
}

// Same reports whether two calls' arguments differ only in how they are spelled.
func Same(a, b json.RawMessage) bool { return callDigest("", a) == callDigest("", b) }

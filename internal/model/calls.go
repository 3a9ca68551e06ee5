package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/loop"
	"agentchat/internal/schema"
	"agentchat/internal/tools"
)

const (
	noIndex  = -1
	maxCalls = 1000 // in one reply
)

// A piece is part of a streamed call. Any of its fields may be missing or repeated.
type piece struct {
	index          int
	id, name, args string
	extra          json.RawMessage
}

type partialCall struct {
	index int
	id    string
	names []string // every piece of the name
	name  string   // the best reading of them without knowing the tools
	args  []byte
	extra json.RawMessage
}

// finished reports whether the arguments are a whole object, other than the {} that some send ahead of them.
func (c *partialCall) finished() bool {
	return len(c.args) > len("{}") && bytes.HasSuffix(bytes.TrimSpace(c.args), []byte("}")) && json.Valid(c.args)
}

func (d *draft) addPiece(p piece) {
	if len(d.calls) > maxCalls {
		return // check ends the stream
	}
	d.size += len(p.id) + len(p.name) + len(p.args) + len(p.extra)
	call := d.continued(p)
	if call == nil {
		call = &partialCall{index: p.index}
		d.calls = append(d.calls, call)
	}
	call.id = cmp.Or(call.id, p.id)
	if p.name != "" && len(call.names) < maxNameLength {
		call.names = append(call.names, p.name)
		if strings.HasPrefix(p.name, call.name) { // repeated, whole or growing
			call.name = p.name
		} else if len(call.args) == 0 {
			call.name += p.name
		}
	}
	switch {
	case string(call.args) == "{}" && strings.HasPrefix(p.args, "{"): // a placeholder came first
		call.args = []byte(p.args)
	case (p.args == "{}" || p.args == string(call.args)) && call.finished(): // a placeholder or a copy came last
	default:
		call.args = append(call.args, p.args...)
	}
	if p.extra != nil {
		call.extra = p.extra
	}
}

// continued returns the call that p belongs to, or nil if p starts one.
func (d *draft) continued(p piece) *partialCall {
	var latest *partialCall
	for _, call := range slices.Backward(d.calls) {
		if p.index != noIndex && call.index != p.index {
			continue
		}
		if latest == nil {
			latest = call
		}
		if p.id != "" && call.id == p.id {
			latest = call
			break
		}
	}
	switch {
	case latest == nil || p.name == "" || latest.name == "":
		return latest
	case p.id != "" && latest.id != "" && p.id != latest.id:
		return nil
	// Where ids do not tell calls apart, what follows whole arguments can.
	case p.name != latest.name && (string(latest.args) == "{}" || latest.finished()):
		return nil
	case latest.id != "" && p.args == string(latest.args): // the same call, sent again
		return latest
	case strings.HasPrefix(p.args, "{") && latest.finished():
		return nil
	}
	return latest
}

// toolName returns the tool that the pieces of the name spell, whether they were split, repeated or changed.
func (c *partialCall) toolName(names *nameTable) string {
	for _, wire := range append([]string{strings.Join(c.names, ""), c.name}, c.names...) {
		if name, known := names.toReal[wire]; known {
			return name
		}
	}
	return c.name // it may be a tool that is not loaded
}

func finishCalls(partials []*partialCall, request loop.Request, names *nameTable, cutShort bool) []loop.Call {
	var calls []loop.Call
	for i, partial := range partials {
		if partial.name == "" && len(partial.args) == 0 {
			continue
		}
		call := loop.Call{ID: partial.id, Name: partial.toolName(names), Extra: partial.extra}
		sameID := func(other loop.Call) bool { return other.ID == call.ID }
		madeIt := func(m *loop.Message) bool { return slices.ContainsFunc(m.Calls, sameID) }
		if call.ID == "" || slices.ContainsFunc(calls, sameID) || slices.ContainsFunc(request.Messages, madeIt) {
			call.ID = "call_" + rand.Text()[:16]
		}
		var parameters json.RawMessage
		if i := slices.IndexFunc(request.Tools, func(t *tools.Tool) bool { return t.Name == call.Name }); i >= 0 {
			parameters = request.Tools[i].Schema
		}
		var ok bool
		call.Args, ok = schema.ParseArguments(string(partial.args), parameters)
		if !ok || cutShort && i == len(partials)-1 && len(partial.args) == 0 {
			call.Problem = "the arguments were cut off or are not a JSON object, so the call was not run; send it again with complete arguments"
		}
		calls = append(calls, call)
	}
	return calls
}

package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A draft is a reply while it streams in.
type draft struct {
	events trace.Sink
	tags   thinkTags
	text   strings.Builder
	spoke  bool
	calls  []*partialCall
	kept   []*keptField
	usage  trace.Usage
	ended  string // the finish reason
	size   int    // bytes that are held
}

// A keptField is part of a reply that the endpoint may want back. Pieces of text or of a list are joined.
type keptField struct {
	key    string
	text   strings.Builder
	list   []string
	isList bool
	object string
}

func newDraft(events trace.Sink) *draft {
	d := &draft{events: events}
	d.tags = thinkTags{think: d.think, answer: func(text string) {
		d.text.WriteString(text)
		events(trace.Event{Type: trace.Text, Text: text})
	}}
	return d
}

func (d *draft) say(text string) {
	if text != "" {
		d.spoke = true
		d.size = d.size + len(text)
		d.tags.write(text)
	}
}

func (d *draft) think(text string) {
	if text != "" {
		d.events(trace.Event{Type: trace.Reasoning, Text: text})
	}
}

func (d *draft) keep(key string, value gjson.Result) {
	if value.Type == gjson.Null {
		return
	}
	d.size += len(value.Raw)
	i := slices.IndexFunc(d.kept, func(f *keptField) bool { return f.key == key })
	if i < 0 {
		i = len(d.kept)
		d.kept = append(d.kept, &keptField{key: key})
	}
	switch field := d.kept[i]; {
	case value.IsArray():
		field.isList = true
		for _, item := range value.Array() {
			field.list = append(field.list, item.Raw)
		}
	case value.IsObject():
		field.object = value.Raw
	default:
		field.text.WriteString(value.Str)
	}
}

// check fails once the reply is over a limit.
func (d *draft) check() error {
	switch {
	case d.size > maxReply:
		return tooLarge()
	case len(d.calls) > maxCalls:
		return newFailure(fmt.Sprintf("the reply is over the limit of %d tool calls", maxCalls), "set --max-tokens")
	}
	return nil
}

func (d *draft) finish(request loop.Request, names *nameTable) *loop.Message {
	d.tags.flush()
	message := &loop.Message{Role: loop.Assistant, Text: d.text.String(), Usage: d.usage, Extra: d.extra()}
	cutShort := d.ended == "length" || d.ended == "max_output_tokens"
	message.Calls = finishCalls(d.calls, request, names, cutShort)
	switch {
	case cutShort:
		d.events(trace.Event{Type: trace.Warning, Text: "the reply was cut off at the length limit", Hint: "raise --max-tokens, or ask the model to go on"})
	case d.ended == "content_filter":
		d.events.Sayf(trace.Warning, "the provider's content filter stopped the reply")
	case len(message.Calls) > 0:
	case message.Text == "":
		d.events.Sayf(trace.Warning, "the model's answer is empty")
	case looksLikeCall(message.Text, request.Tools, names):
		d.events(trace.Event{Type: trace.Warning, Text: "the model wrote a tool call as text, which is not run",
			Hint: "the server's tool parser is probably off (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)"})
	}
	return message
}

func (d *draft) extra() json.RawMessage {
	var fields rawjson.Object
	for _, field := range d.kept {
		switch {
		case field.object != "":
			fields.Set(field.key, field.object)
		case field.isList:
			fields.Set(field.key, array(field.list))
		default:
			fields.Set(field.key, quote(field.text.String()))
		}
	}
	if fields == nil || !rawjson.IsObject(fields.String()) { // nested too deeply
		return nil
	}
	return rawjson.Compact(fields.String())
}

func looksLikeCall(text string, offered []*tools.Tool, names *nameTable) bool {
	has := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	}
	marked := has("<tool_call>", "<function=", "<function_call", "[TOOL_CALLS]", "<|tool_call", "<｜tool▁call", "<|python_tag|>")
	shaped := has(`"name"`) && has(`"arguments"`, `"parameters"`)
	start := strings.TrimLeft(text, "[ \n")
	return slices.ContainsFunc(offered, func(t *tools.Tool) bool {
		name := names.wire(t.Name)
		return marked || shaped && has(`"`+name+`"`) || strings.HasPrefix(start, name+"(")
	})
}

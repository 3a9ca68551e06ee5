package model

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A replyBuilder is a reply while it streams in. It implements wire.Reply.
type replyBuilder struct {
	events  trace.Sink
	tags    thinkTags
	decoder *callDecoder    // nil unless calls may be written as text
	text    strings.Builder // what the user has been shown
	hasText bool
	calls   []*partialCall
	extras  []*extraField
	usage   trace.Usage
	ended   bool // the endpoint has said why it stopped
	ending  loop.Ending
	size    int // bytes that are held
}

// An extraField is part of a reply that the endpoint may want back. Pieces of text or of a list are joined.
type extraField struct {
	key    string
	text   strings.Builder
	list   []string
	isList bool
	object string
}

func newReplyBuilder(events trace.Sink) *replyBuilder {
	b := &replyBuilder{events: events}
	b.tags = thinkTags{think: b.AddReasoning, answer: b.show}
	return b
}

func (b *replyBuilder) show(text string) {
	if text != "" {
		b.text.WriteString(text)
		b.events(trace.Event{Type: trace.Text, Text: text})
	}
}

// decodeCalls has the reply's text searched for calls of request's tools.
func (b *replyBuilder) decodeCalls(request loop.Request, style callStyle) {
	b.decoder = &callDecoder{request: request, show: b.show, think: b.AddReasoning}
	if style == constrainedCalls {
		b.decoder.answer = request.Constraint.Answer
	}
	b.tags.answer = b.decoder.write
}

// addWrittenCalls takes in the calls that were written as text. Beside native calls, they are only their echo.
func (b *replyBuilder) addWrittenCalls() {
	written := b.decoder.finish()
	if len(b.calls) > 0 {
		return
	}
	if b.decoder.malformed {
		b.End(string(loop.Malformed))
	}
	ambiguous := slices.ContainsFunc(written, b.decoder.isAmbiguous) // one call's value may hold the others
	for _, call := range written {
		b.calls = append(b.calls, &partialCall{name: call.name, args: []byte(call.args), ambiguous: ambiguous})
	}
}

func (b *replyBuilder) AddText(text string) {
	if text != "" {
		b.hasText = true
		b.size += len(text)
		b.tags.write(text)
	}
}

func (b *replyBuilder) AddReasoning(text string) {
	if text != "" {
		b.events(trace.Event{Type: trace.Reasoning, Text: text})
	}
}

func (b *replyBuilder) AddExtra(key string, value gjson.Result) {
	if value.Type == gjson.Null {
		return
	}
	b.size += len(value.Raw)
	i := slices.IndexFunc(b.extras, func(f *extraField) bool { return f.key == key })
	if i < 0 {
		i = len(b.extras)
		b.extras = append(b.extras, &extraField{key: key})
	}
	field := b.extras[i]
	switch {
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

func (b *replyBuilder) SetUsage(usage trace.Usage) { b.usage = usage }

func (b *replyBuilder) SoFar() wire.Received {
	return wire.Received{HasText: b.hasText, Shown: b.text.Len(), Calls: len(b.calls)}
}

// checkLimits fails once the reply is over a limit.
func (b *replyBuilder) checkLimits() error {
	switch {
	case b.size > maxReply:
		return tooLarge()
	case len(b.calls) > maxCalls:
		return ownFailure(fmt.Sprintf("the reply is over the limit of %d tool calls", maxCalls), "set --max-tokens")
	}
	return nil
}

func (b *replyBuilder) finish(request loop.Request, names *nameTable) (*loop.Message, error) {
	b.tags.flush()
	if b.decoder != nil {
		b.addWrittenCalls()
	}
	message := &loop.Message{Role: loop.Assistant, Text: b.text.String(), Usage: b.usage, Extra: b.extra()}
	message.Ending = b.ending
	message.Calls = finishCalls(b.calls, request, names, b.ending)
	switch {
	case len(message.Calls) == 0 && isBlank(message.Text):
		return nil, b.emptyFailure()
	case len(message.Calls) > 0: // it needs no text
	case b.decoder != nil && startsLikeCall(message.Text):
		b.events.Sayf(trace.Warning, "the reply begins like a tool call but is not wholly one, so nothing was run")
	case b.decoder == nil && looksLikeCall(message.Text, request.Tools, names):
		b.events(trace.Event{Type: trace.Warning, Text: "the model wrote a tool call as text, which is not run",
			Hint: "--text-calls runs such calls; or turn the server's tool parser on " +
				"(llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)"})
	}
	return message, nil
}

// emptyFailure explains a reply that has neither text nor calls, though it may have reasoning.
func (b *replyBuilder) emptyFailure() *failure {
	f := ownFailure("the model's answer is empty", "try again, reword the request, or use another model")
	if b.ending != loop.Complete {
		cause, hint := b.ending.Explain()
		f = ownFailure("the model's answer is empty: "+cause, hint)
	}
	f.empty = b.ending != loop.Filtered // a filter would stop the next try too
	return f
}

func (b *replyBuilder) extra() json.RawMessage {
	var fields rawjson.Object
	for _, field := range b.extras {
		switch {
		case field.object != "":
			fields.Set(field.key, field.object)
		case field.isList && field.key == "reasoning_details":
			fields.Set(field.key, array(mergeReasoning(field.list)))
		case field.isList:
			fields.Set(field.key, array(field.list))
		default:
			fields.Set(field.key, wire.Quote(field.text.String()))
		}
	}
	if fields == nil || !rawjson.IsObject(fields.String()) { // nested too deeply
		return nil
	}
	return rawjson.Compact(fields.String())
}

// callMarkers are how the models' templates begin a tool call.
var callMarkers = []string{
	"<tool_call>", "<function=", "<function_call", "[TOOL_CALLS]", "<|tool_call", "<｜tool▁call", "<|python_tag|>",
}

func startsLikeCall(text string) bool {
	text = strings.TrimSpace(text)
	return slices.ContainsFunc(callMarkers, func(marker string) bool { return strings.HasPrefix(text, marker) })
}

func looksLikeCall(text string, offered []*tools.Tool, names *nameTable) bool {
	has := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
	}
	hasMarker := has(callMarkers...)
	hasCallKeys := has(`"name"`) && has(`"arguments"`, `"parameters"`)
	start := strings.TrimLeft(text, "[ \n")
	return slices.ContainsFunc(offered, func(t *tools.Tool) bool {
		name := names.wireName(t.Name)
		asJSON := hasCallKeys && has(`"`+name+`"`)
		asCode := strings.HasPrefix(start, name+"(")
		return hasMarker || asJSON || asCode
	})
}

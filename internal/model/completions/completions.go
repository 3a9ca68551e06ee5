// Package completions speaks the Chat Completions API, which nearly every endpoint has.
package completions

import (
	"cmp"
	"context"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/model/wire"
	"agentchat/internal/trace"
)

// API implements wire.API.
type API struct{ wire.OpenAI }

func (API) Path() string { return "/chat/completions" }

func (a API) Head(o wire.Options) (rawjson.Object, string) {
	request := openai.ChatCompletionRequest{Model: o.Model, Stream: true, ReasoningEffort: o.ReasoningEffort}
	if !o.NoUsage {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if o.NoMaxTokens {
		request.MaxCompletionTokens = o.MaxTokens
	} else {
		request.MaxTokens = o.MaxTokens //nolint:staticcheck // many endpoints know only max_tokens
	}
	list := `"messages":[`
	if o.System != "" {
		content := wire.Quote(o.System)
		if o.CacheMarks {
			content = wire.TextParts(o.System, true)
		}
		list += `{"role":"system","content":` + content + "}"
	}
	fields := a.Fields(request)
	if o.Schema != "" {
		fields.Set("response_format", `{"type":"json_schema","json_schema":{"name":"call","schema":`+o.Schema+"}}")
	}
	return fields, list
}

// OneToken implements wire.Preloader.
func (API) OneToken() rawjson.Member { return rawjson.Member{Key: "max_tokens", Raw: "1"} }

func (API) Tool(function rawjson.Object) string {
	return `{"type":"function","function":` + function.String() + "}"
}

func (a API) ToolChoice(mode, tool string) string {
	if tool == "" {
		return wire.Quote(mode)
	}
	return a.Tool(rawjson.Object{{Key: "name", Raw: wire.Quote(tool)}})
}

func (API) Message(m wire.Message) []any {
	type call struct {
		openai.ToolCall
		Extra json.RawMessage `json:"extra_content,omitempty"`
	}
	message := struct {
		Role    string `json:"role"`
		Content any    `json:"content"`
		Calls   []call `json:"tool_calls,omitempty"`
		CallID  string `json:"tool_call_id,omitempty"`
	}{Role: string(m.Role), Content: m.Content, CallID: m.CallID}
	for _, c := range m.Calls {
		function := openai.FunctionCall{Name: c.Name, Arguments: string(c.Args)}
		toolCall := openai.ToolCall{ID: c.ID, Type: openai.ToolTypeFunction, Function: function}
		message.Calls = append(message.Calls, call{ToolCall: toolCall, Extra: c.Extra})
	}
	if len(m.ImageURLs) > 0 || m.Markable && m.Content != "" {
		parts := []openai.ChatMessagePart{{Type: openai.ChatMessagePartTypeText, Text: m.Content}}
		for _, url := range m.ImageURLs {
			image := &openai.ChatMessageImageURL{URL: url}
			parts = append(parts, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: image})
		}
		message.Content = parts
	}
	if m.OmitContent {
		message.Content = nil
	}
	if m.Extra == nil && m.Reasoning == "" {
		return []any{message}
	}
	fields := rawjson.Members(gjson.ParseBytes(rawjson.Encode(message)))
	fields = append(fields, rawjson.Members(gjson.ParseBytes(m.Extra))...)
	if m.Reasoning != "" && fields.Get("reasoning_content").Str == "" {
		fields.Set("reasoning_content", wire.Quote(m.Reasoning))
	}
	return []any{json.RawMessage(fields.String())}
}

// MarkAt implements wire.Marker. Only a part with text takes a mark.
func (API) MarkAt(item []byte) int {
	text := gjson.GetBytes(item, "content.0.text")
	if text.Str == "" {
		return 0
	}
	return text.Index + len(text.Raw)
}

func (a API) Open(ctx context.Context, c wire.Connection) (wire.Stream, error) {
	return a.Library(c).CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
}

func (API) Reader(reply wire.Reply, _ wire.Options) func([]byte) error {
	return func(chunk []byte) error { return read(chunk, reply) }
}

func read(chunk []byte, reply wire.Reply) error {
	event := gjson.ParseBytes(chunk)
	choice := event.Get("choices.0")
	for _, usage := range []gjson.Result{choice.Get("usage"), event.Get("usage")} { // Kimi puts it in the choice
		if usage.IsObject() {
			reply.SetUsage(readUsage(usage))
		}
	}
	delta := choice.Get("delta")
	if !delta.IsObject() && reply.SoFar() == (wire.Received{}) { // a whole reply, unless it repeats the stream
		delta = choice.Get("message")
	}
	readDelta(delta, reply)
	reason := choice.Get("finish_reason").Str
	reply.End(reason)
	switch reason {
	case "error", "network_error", "insufficient_system_resource", "model_context_window_exceeded":
		return wire.Error("the model stopped with the reason " + reason)
	}
	return nil
}

func readUsage(usage gjson.Result) trace.Usage {
	cached := cmp.Or(
		usage.Get("prompt_tokens_details.cached_tokens").Int(),
		usage.Get("prompt_cache_hit_tokens").Int(),
		usage.Get("cached_tokens").Int(),
	)
	return trace.Usage{
		Input:  int(usage.Get("prompt_tokens").Int()),
		Output: int(usage.Get("completion_tokens").Int()),
		Cached: int(cached),
		Cost:   wire.ReportedCost(usage),
	}
}

func readDelta(delta gjson.Result, reply wire.Reply) {
	fields := rawjson.Members(delta)
	reply.AddReasoning(cmp.Or(fields.Get("reasoning_content").Str, fields.Get("reasoning").Str))
	for _, field := range fields {
		value := gjson.Parse(field.Raw)
		switch field.Key {
		case "content", "refusal":
			reply.AddText(value.Str)
			if value.IsArray() {
				for _, part := range value.Get("#.text").Array() {
					reply.AddText(part.Str)
				}
			}
		case "reasoning_content", "reasoning", "reasoning_details", "extra_content":
			reply.AddExtra(field.Key, value)
		case "tool_calls":
			for _, part := range value.Array() {
				reply.AddCall(parseCallDelta(part))
			}
		}
	}
}

func parseCallDelta(part gjson.Result) wire.CallDelta {
	delta := wire.CallDelta{
		Index: wire.NoIndex,
		ID:    part.Get("id").String(),
		Name:  part.Get("function.name").Str,
		Args:  part.Get("function.arguments").String(),
	}
	if index := part.Get("index"); index.Type == gjson.Number {
		delta.Index = int(index.Int())
	}
	if extra := part.Get("extra_content"); extra.IsObject() {
		delta.Extra = rawjson.Compact(extra.Raw)
	}
	return delta
}

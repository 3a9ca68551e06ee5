package model

import (
	"cmp"
	"context"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/trace"
)

const chatPath = "/chat/completions"

// chatAPI is the Chat Completions dialect.
type chatAPI struct{}

func (chatAPI) path() string { return chatPath }

func (chatAPI) head(c *Client, system string) (any, string) {
	request := openai.ChatCompletionRequest{Model: c.Name(), Stream: true, ReasoningEffort: c.settings.ReasoningEffort}
	if !c.workarounds.has(noUsage) {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if c.workarounds.has(useMaxCompletionTokens) {
		request.MaxCompletionTokens = c.settings.MaxTokens
	} else {
		request.MaxTokens = c.settings.MaxTokens //nolint:staticcheck // many endpoints know only max_tokens
	}
	list := `"messages":[`
	if system != "" {
		list += `{"role":"system","content":` + quote(system) + "}"
	}
	return request, list
}

func (chatAPI) tool(function rawjson.Object) string {
	return `{"type":"function","function":` + function.String() + "}"
}

func (chatAPI) message(m outgoing) []any {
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
	if len(m.ImageURLs) > 0 {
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
		fields.Set("reasoning_content", quote(m.Reasoning))
	}
	return []any{json.RawMessage(fields.String())}
}

func (chatAPI) open(ctx context.Context, library *openai.Client) (chunkStream, error) {
	return library.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{})
}

func (chatAPI) read(chunk []byte, reply *replyBuilder) error {
	event := gjson.ParseBytes(chunk)
	choice := event.Get("choices.0")
	for _, usage := range []gjson.Result{choice.Get("usage"), event.Get("usage")} { // Kimi puts it in the choice
		if usage.IsObject() {
			reply.usage = chatUsage(usage)
		}
	}
	delta := choice.Get("delta")
	if !delta.IsObject() && !reply.hasText && reply.calls == nil { // a whole reply, unless it repeats the stream
		delta = choice.Get("message")
	}
	readDelta(delta, reply)
	reason := choice.Get("finish_reason").Str
	reply.end(reason)
	switch reason {
	case "error", "network_error", "insufficient_system_resource", "model_context_window_exceeded":
		return newFailure("the model stopped with the reason "+reason, "")
	}
	return reply.checkLimits()
}

func chatUsage(usage gjson.Result) trace.Usage {
	cached := cmp.Or(
		usage.Get("prompt_tokens_details.cached_tokens").Int(),
		usage.Get("prompt_cache_hit_tokens").Int(),
		usage.Get("cached_tokens").Int(),
	)
	return trace.Usage{
		Input:  int(usage.Get("prompt_tokens").Int()),
		Output: int(usage.Get("completion_tokens").Int()),
		Cached: int(cached),
		Cost:   reportedCost(usage),
	}
}

// reportedCost reads what OpenRouter, and some gateways, say that a request cost.
func reportedCost(usage gjson.Result) *float64 {
	const absurd = 1e9
	cost := usage.Get("cost")
	if cost.Type != gjson.Number || cost.Num < 0 || cost.Num > absurd {
		return nil
	}
	return new(cost.Num)
}

func readDelta(delta gjson.Result, reply *replyBuilder) {
	fields := rawjson.Members(delta)
	reply.addReasoning(cmp.Or(fields.Get("reasoning_content").Str, fields.Get("reasoning").Str))
	for _, field := range fields {
		value := gjson.Parse(field.Raw)
		switch field.Key {
		case "content", "refusal":
			reply.addText(value.Str)
			if value.IsArray() {
				for _, part := range value.Get("#.text").Array() {
					reply.addText(part.Str)
				}
			}
		case "reasoning_content", "reasoning", "reasoning_details", "extra_content":
			reply.addExtra(field.Key, value)
		case "tool_calls":
			for _, part := range value.Array() {
				reply.addCallDelta(parseCallDelta(part))
			}
		}
	}
}

func parseCallDelta(part gjson.Result) callDelta {
	delta := callDelta{
		index: noIndex,
		id:    part.Get("id").String(),
		name:  part.Get("function.name").Str,
		args:  part.Get("function.arguments").String(),
	}
	if index := part.Get("index"); index.Type == gjson.Number {
		delta.index = int(index.Int())
	}
	if extra := part.Get("extra_content"); extra.IsObject() {
		delta.extra = rawjson.Compact(extra.Raw)
	}
	return delta
}

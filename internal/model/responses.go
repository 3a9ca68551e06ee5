package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

const responsesPath = "/responses"

// responsesAPI is the Responses dialect. It is used without state: every request holds the whole chat.
type responsesAPI struct{}

func (responsesAPI) path() string { return responsesPath }

func (responsesAPI) head(c *Client, system string) (any, string) {
	request := openai.CreateResponseRequest{
		Model: c.Name(), Stream: true, Store: new(false), Instructions: system, MaxOutputTokens: c.settings.MaxTokens,
	}
	if !c.workarounds.has(noReasoning) {
		request.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if effort := c.settings.ReasoningEffort; effort != "" {
		request.Reasoning = &openai.ResponseReasoning{Effort: effort}
	}
	return request, `"input":[`
}

func (responsesAPI) tool(function rawjson.Object) string {
	if function.Get("parameters").Exists() {
		function.Set("strict", "false") // the default here would make every optional argument required
	}
	return append(rawjson.Object{{Key: "type", Raw: `"function"`}}, function...).String()
}

func (responsesAPI) message(m outgoing) (items []any) {
	for _, reasoning := range gjson.GetBytes(m.Extra, "reasoning").Array() {
		// Nothing is stored, so an item that is only an id would be refused as not found.
		if reasoning.Get("encrypted_content").Str != "" || reasoning.Get("content.0").Exists() {
			items = append(items, json.RawMessage(reasoning.Raw))
		}
	}
	if m.Reasoning != "" && items == nil {
		content := `[{"type":"reasoning_text","text":` + quote(m.Reasoning) + "}]"
		items = append(items, json.RawMessage(`{"type":"reasoning","summary":[],"content":`+content+"}"))
	}
	switch {
	case m.Role == loop.Tool:
		items = append(items, openai.ResponseFunctionCallOutput{
			Type: "function_call_output", CallID: m.CallID, Output: m.Content,
		})
	case len(m.ImageURLs) > 0:
		parts := []any{openai.ResponseInputText{Type: "input_text", Text: m.Content}}
		for _, url := range m.ImageURLs {
			parts = append(parts, openai.ResponseInputImage{Type: "input_image", ImageURL: url})
		}
		items = append(items, openai.ResponseInputMessage{Type: "message", Role: string(m.Role), Content: parts})
	case m.Content != "":
		items = append(items, textItems(m)...)
	}
	for _, call := range m.Calls {
		items = append(items, openai.ResponseOutputItem{
			Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: string(call.Args),
		})
	}
	return items
}

// textItems returns the text of m as one message for each phase, such as commentary or the final answer.
func textItems(m outgoing) (items []any) {
	type message struct {
		Type    string    `json:"type"`
		Role    loop.Role `json:"role"`
		Content string    `json:"content"`
		Phase   string    `json:"phase,omitempty"`
	}
	add := func(text, phase string) {
		items = append(items, message{Type: "message", Role: m.Role, Content: text, Phase: phase})
	}
	start := 0
	phase := ""
	phases := gjson.GetBytes(m.Extra, "phases").Array()
	for i, part := range phases {
		phase = part.Get("phase").Str
		end := int(part.Get("end").Int())
		isInside := start < end && end < len(m.Content) && utf8.RuneStart(m.Content[end])
		if i < len(phases)-1 && isInside {
			add(m.Content[start:end], phase)
			start = end
		}
	}
	add(m.Content[start:], phase)
	return items
}

// readPhase notes the phase of a message item, and where its text ends in the reply's.
func readPhase(item gjson.Result, reply *replyBuilder) {
	if phase := item.Get("phase").Str; phase != "" {
		reply.addExtra("phases", gjson.Parse(fmt.Sprintf(`[{"phase":%s,"end":%d}]`, quote(phase), reply.text.Len())))
	}
}

func (responsesAPI) open(ctx context.Context, library *openai.Client) (chunkStream, error) {
	return library.CreateResponseStream(ctx, openai.CreateResponseRequest{})
}

func (responsesAPI) read(chunk []byte, reply *replyBuilder) error {
	event := gjson.ParseBytes(chunk)
	switch openai.ResponseStreamEventType(event.Get("type").Str) {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		reply.addText(event.Get("delta").Str)
	case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
		reply.addReasoning(event.Get("delta").Str)
	case openai.ResponseStreamEventOutputItemDone:
		readItem(event.Get("item"), reply)
	case openai.ResponseStreamEventFailed:
		return parseFailure([]byte(cmp.Or(event.Get("response.error").Raw, "the response failed")))
	case openai.ResponseStreamEventCompleted:
		readResponse(event.Get("response"), reply)
	case openai.ResponseStreamEventIncomplete, "response.cancelled":
		readResponse(event.Get("response"), reply)
		reply.end("incomplete") // even if it gives no reason
	case "":
		if event.Get("output").IsArray() {
			readResponse(event, reply)
		}
	}
	return reply.checkLimits()
}

func readItem(item gjson.Result, reply *replyBuilder) {
	reply.hasCutItem = reply.hasCutItem || item.Get("status").Str == "incomplete"
	switch item.Get("type").Str {
	case "function_call":
		reply.addCallDelta(callDelta{
			index: len(reply.calls),
			id:    item.Get("call_id").Str,
			name:  item.Get("name").Str,
			args:  item.Get("arguments").String(),
		})
	case "reasoning":
		reply.addExtra("reasoning", gjson.Parse("["+item.Raw+"]"))
	case "message":
		if !reply.hasText {
			for _, part := range item.Get("content").Array() {
				reply.addText(cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
			}
		}
		readPhase(item, reply)
	}
}

func readResponse(response gjson.Result, reply *replyBuilder) {
	// Some endpoints send an item only here.
	streamed := map[string]bool{
		"function_call": reply.calls != nil,
		"reasoning":     reply.hasExtra("reasoning"),
		"message":       reply.hasText,
	}
	hasPhases := reply.hasExtra("phases")
	for _, item := range response.Get("output").Array() {
		if !streamed[item.Get("type").Str] {
			readItem(item, reply)
		} else if !hasPhases {
			readPhase(item, reply)
		}
	}
	usage := response.Get("usage")
	reply.usage = trace.Usage{
		Input:  int(usage.Get("input_tokens").Int()),
		Output: int(usage.Get("output_tokens").Int()),
		Cached: int(usage.Get("input_tokens_details.cached_tokens").Int()),
		Cost:   reportedCost(usage),
	}
	reply.end(response.Get("incomplete_details.reason").Str)
	reply.end(cmp.Or(response.Get("status").Str, "completed"))
	// llama.cpp calls a reply completed when it has used up its tokens.
	if reply.maxTokens > 0 && reply.usage.Output == reply.maxTokens {
		reply.end("length")
	}
	if reply.hasCutItem {
		reply.end("incomplete")
	}
}

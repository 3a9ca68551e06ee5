// Package responses speaks the Responses API. It is used without state: every request holds the whole chat.
package responses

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
	"agentchat/internal/model/wire"
	"agentchat/internal/trace"
)

// API implements wire.API.
type API struct{ wire.OpenAI }

func (API) Path() string { return "/responses" }

func (a API) Head(o wire.Options) (rawjson.Object, string) {
	request := openai.CreateResponseRequest{
		Model: o.Model, Stream: true, Store: new(false), Instructions: o.System, MaxOutputTokens: o.MaxTokens,
	}
	if !o.NoReasoning {
		request.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if effort := o.ReasoningEffort; effort != "" {
		request.Reasoning = &openai.ResponseReasoning{Effort: effort}
	}
	fields := a.Fields(request)
	if o.Schema != "" {
		fields.Set("text", `{"format":{"type":"json_schema","name":"call","strict":false,"schema":`+o.Schema+"}}")
	}
	return fields, `"input":[`
}

func (API) Tool(function rawjson.Object) string {
	if function.Get("parameters").Exists() {
		function.Set("strict", "false") // the default here would make every optional argument required
	}
	return append(rawjson.Object{{Key: "type", Raw: `"function"`}}, function...).String()
}

func (a API) ToolChoice(mode, tool string) string {
	if tool == "" {
		return wire.Quote(mode)
	}
	return a.Tool(rawjson.Object{{Key: "name", Raw: wire.Quote(tool)}})
}

func (API) Message(m wire.Message) (items []any) {
	for _, reasoning := range gjson.GetBytes(m.Extra, "reasoning").Array() {
		// Nothing is stored, so an item that is only an id would be refused as not found.
		if reasoning.Get("encrypted_content").Str != "" || reasoning.Get("content.0").Exists() {
			items = append(items, json.RawMessage(reasoning.Raw))
		}
	}
	if m.Reasoning != "" && items == nil {
		content := `[{"type":"reasoning_text","text":` + wire.Quote(m.Reasoning) + "}]"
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
func textItems(m wire.Message) (items []any) {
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

func (a API) Open(ctx context.Context, c wire.Connection) (wire.Stream, error) {
	return a.Library(c).CreateResponseStream(ctx, openai.CreateResponseRequest{})
}

func (API) Reader(reply wire.Reply, o wire.Options) func([]byte) error {
	return (&reader{Reply: reply, maxTokens: o.MaxTokens}).read
}

// A reader reads the events of one reply.
type reader struct {
	wire.Reply
	maxTokens               int // as asked for, or 0
	hasReasoning, hasPhases bool
	hasCutItem              bool // a part of it was called incomplete
}

func (r *reader) read(chunk []byte) error {
	event := gjson.ParseBytes(chunk)
	switch openai.ResponseStreamEventType(event.Get("type").Str) {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		r.AddText(event.Get("delta").Str)
	case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
		r.AddReasoning(event.Get("delta").Str)
	case openai.ResponseStreamEventOutputItemDone:
		r.readItem(event.Get("item"))
	case openai.ResponseStreamEventFailed:
		return wire.Error(cmp.Or(event.Get("response.error").Raw, "the response failed"))
	case openai.ResponseStreamEventCompleted:
		r.readResponse(event.Get("response"))
	case openai.ResponseStreamEventIncomplete, "response.cancelled":
		r.readResponse(event.Get("response"))
		r.End("incomplete") // even if it gives no reason
	case "":
		if event.Get("output").IsArray() {
			r.readResponse(event)
		}
	}
	return nil
}

func (r *reader) readItem(item gjson.Result) {
	r.hasCutItem = r.hasCutItem || item.Get("status").Str == "incomplete"
	switch item.Get("type").Str {
	case "function_call":
		r.AddCall(wire.CallDelta{
			Index: r.SoFar().Calls,
			ID:    item.Get("call_id").Str,
			Name:  item.Get("name").Str,
			Args:  item.Get("arguments").String(),
		})
	case "reasoning":
		r.hasReasoning = true
		r.AddExtra("reasoning", gjson.Parse("["+item.Raw+"]"))
	case "message":
		if !r.SoFar().HasText {
			for _, part := range item.Get("content").Array() {
				r.AddText(cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
			}
		}
		r.readPhase(item)
	}
}

func (r *reader) readResponse(response gjson.Result) {
	// Some endpoints send an item only here.
	streamed := map[string]bool{
		"function_call": r.SoFar().Calls > 0,
		"reasoning":     r.hasReasoning,
		"message":       r.SoFar().HasText,
	}
	hasPhases := r.hasPhases
	for _, item := range response.Get("output").Array() {
		if !streamed[item.Get("type").Str] {
			r.readItem(item)
		} else if !hasPhases {
			r.readPhase(item)
		}
	}
	usage := response.Get("usage")
	counts := trace.Usage{
		Input:  int(usage.Get("input_tokens").Int()),
		Output: int(usage.Get("output_tokens").Int()),
		Cached: int(usage.Get("input_tokens_details.cached_tokens").Int()),
		Cost:   wire.ReportedCost(usage),
	}
	r.SetUsage(counts)
	r.End(response.Get("incomplete_details.reason").Str)
	r.End(cmp.Or(response.Get("status").Str, "completed"))
	// llama.cpp calls a reply completed when it has used up its tokens.
	if r.maxTokens > 0 && counts.Output == r.maxTokens {
		r.End("length")
	}
	if r.hasCutItem {
		r.End("incomplete")
	}
}

// readPhase notes the phase of a message item, and where its text ends in the reply's.
func (r *reader) readPhase(item gjson.Result) {
	if phase := item.Get("phase").Str; phase != "" {
		r.hasPhases = true
		r.AddExtra("phases", gjson.Parse(fmt.Sprintf(`[{"phase":%s,"end":%d}]`, wire.Quote(phase), r.SoFar().Shown)))
	}
}

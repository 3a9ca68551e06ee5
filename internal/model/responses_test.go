package model

import (
	"errors"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"c2ln"}`
	messageItem   = `{"type":"message","content":[{"type":"output_text","text":"Adding."}]}`
	callItem      = `{"type":"function_call","id":"fc","call_id":"a","name":"add","arguments":"{\"x\":1}"}`
	wholeResponse = `{"error":null,"output":[` + reasoningItem + "," + messageItem + "," + callItem +
		`],"usage":{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4}}}`
)

func typed(kind, fields string) string {
	return "event: " + kind + "\n" + data(`{"type":"`+kind+`",`+fields+"}")
}

func itemDone(item string) string { return typed("response.output_item.done", `"item":`+item) }

var (
	completed      = typed("response.completed", `"response":`+wholeResponse)
	responseStream = typed("response.reasoning_summary_text.delta", `"delta":"hm"`) + itemDone(reasoningItem) +
		typed("response.output_text.delta", `"delta":"Add"`) + typed("response.output_text.delta", `"delta":"ing."`) + itemDone(messageItem) +
		typed("response.function_call_arguments.delta", `"delta":"{\"x\":1}"`) + itemDone(callItem) + completed
)

func TestResponsesRoundTrip(t *testing.T) {
	for name, body := range map[string]string{
		"streamed":               responseStream,
		"only at the end":        completed + done,
		"a call only at the end": itemDone(messageItem) + completed,
		"not streamed":           wholeResponse,
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{API: "responses", BaseURL: "/v1", MaxTokens: 9, ReasoningEffort: "low"}, streamOf(body))
			request := loop.Request{System: "Be brief.", Tools: []*tools.Tool{tool("add", "{}")}, ToolChoice: "add"}
			message := e.mustReply(request)
			equal(t, message.Text+" "+callsOf(message), `Adding. a add{"x":1}`)
			equal(t, message.Usage, trace.Usage{Input: 9, Output: 2, Cached: 4})
			equal(t, e.said(trace.Text), "Adding.")

			request.Messages = []*loop.Message{user("go"), message, message.Calls[0].Answer(tools.Result{Text: "2"})}
			e.mustReply(request)
			equal(t, e.requests[1].URL.Path, "/v1/responses")
			equal(t, e.sent("[store,instructions,max_output_tokens,reasoning,tool_choice]"), `[false,"Be brief.",9,{"effort":"low"},{"type":"function","name":"add"}]`)
			equal(t, e.sent("tools"), `[{"type":"function","name":"add","description":"A tool.","parameters":{"type":"object","properties":{}},"strict":false}]`)
			equal(t, e.sent("input.#.type"), `["message","reasoning","message","function_call","function_call_output"]`)
			equal(t, e.sent("[input.1,input.3.call_id,input.4.call_id,input.4.output]"), "["+reasoningItem+`,"a","a","2"]`)
		})
	}
}

func TestResponsesFailures(t *testing.T) {
	for want, body := range map[string]string{
		"no route":     typed("response.failed", `"response":{"error":{"message":"no route"}}`),
		"no capacity":  typed("error", `"code":"server_error","message":"no capacity"`),
		"ended before": itemDone(callItem),
	} {
		contains(t, serve(t, Settings{API: "responses"}, streamOf(body)).mustFail(loop.Request{}), want)
	}
	e := serve(t, Settings{API: "responses"}, streamOf(typed("response.failed", `"response":{"error":{"code":"context_length_exceeded"}}`)))
	_, err := e.reply(loop.Request{})
	equal(t, errors.Is(err, loop.ErrOverflow), true)
}

func TestResponsesCutShort(t *testing.T) {
	e := serve(t, Settings{API: "responses"}, streamOf(itemDone(`{"type":"function_call","call_id":"a","name":"add","arguments":"{\"x"}`),
		typed("response.incomplete", `"response":{"incomplete_details":{"reason":"max_output_tokens"}}`)))
	reply := e.mustReply(loop.Request{})
	equal(t, callsOf(reply), "a add{}!")
	equal(t, reply.Ending, loop.TooLong)
}

func TestResponsesLeaveOutReasoningThatWouldBeRefused(t *testing.T) {
	e := serve(t, Settings{API: "responses"}, streamOf(itemDone(`{"type":"reasoning","id":"rs","summary":[]}`), completed))
	e.mustReply(loop.Request{Messages: []*loop.Message{e.mustReply(loop.Request{})}})
	equal(t, e.sent("input.#.type"), `["message","function_call"]`)

	e = serve(t, Settings{API: "responses"}, streamOf(responseStream), refuse(400, "", "The encrypted content could not be verified"), streamOf(completed))
	e.mustReply(loop.Request{Messages: []*loop.Message{e.mustReply(loop.Request{})}})
	equal(t, e.sent("[include,input.#.type]"), `[["message","function_call"]]`)
	equal(t, e.said(trace.Reasoning), "hm")
}

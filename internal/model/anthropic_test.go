package model

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

var (
	textBlock = []string{`{"type":"text","text":""}`, `{"type":"text_delta","text":"ok"}`}
	callBlock = []string{`{"type":"tool_use","id":"toolu_1","name":"look","input":{}}`,
		`{"type":"input_json_delta","partial_json":"{\"q\":"}`, `{"type":"input_json_delta","partial_json":"1}"}`}
)

// blocksThen streams blocks, each a start and its deltas, in the Messages API.
func blocksThen(reason string, blocks ...[]string) http.HandlerFunc {
	events := []string{data(`{"type":"message_start","message":{"usage":{"input_tokens":10,` +
		`"cache_read_input_tokens":200,"cache_creation_input_tokens":30,"output_tokens":1}}}`)}
	for i, block := range blocks {
		events = append(events, data(fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block[0])))
		for _, piece := range block[1:] {
			events = append(events, data(fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, i, piece)))
		}
		events = append(events, data(`{"type":"content_block_stop"}`))
	}
	end := data(`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":7}}`)
	return streamOf(append(events, end, data(`{"type":"message_stop"}`))...)
}

func anthropicError(kind, message string) string {
	return `{"type":"error","error":{"type":"` + kind + `","message":` + quote(message) + "}}"
}

func invalid(message string) http.HandlerFunc {
	return respond(400, anthropicError("invalid_request_error", message))
}

func TestThinkingGoesBackInOrderAndOnlyToItsEndpoint(t *testing.T) {
	thinking := []string{`{"type":"thinking","thinking":""}`,
		`{"type":"thinking_delta","thinking":"Hm."}`, `{"type":"signature_delta","signature":"sealed"}`}
	redacted := []string{`{"type":"redacted_thinking","data":"sealed"}`}
	answer := blocksThen("tool_use", thinking, textBlock, redacted, callBlock)
	e := serve(t, Settings{API: "messages", Key: "secret"}, answer, answer,
		invalid("messages.1.content.0: Invalid `signature` in `thinking` block"), answer)
	reply := e.mustReply(loop.Request{})
	equal(t, reply.Usage, trace.Usage{Input: 240, Cached: 200, Output: 7})
	equal(t, e.said(trace.Reasoning), "Hm.")
	header := e.requests[0].Header
	equal(t, header.Get("X-Api-Key")+header.Get("Anthropic-Version")+header.Get("Authorization"), "secret2023-06-01")

	request := loop.Request{Messages: []*loop.Message{user("go"), reply, step("toolu_1")[1]}}
	e.mustReply(request)
	equal(t, e.sent("messages.1.content"), `[{"type":"thinking","thinking":"Hm.","signature":"sealed"},`+
		`{"type":"text","text":"ok"},`+redacted[0]+`,{"type":"tool_use","id":"toolu_1","name":"look","input":{"q":1}}]`)
	for _, other := range []*endpoint{serve(t, Settings{}, say("ok")), serve(t, Settings{API: "messages"}, answer), e} {
		other.mustReply(request)
		equal(t, strings.Contains(other.sent("messages"), "sealed"), false)
		contains(t, other.sent("messages"), "toolu_1")
	}
}

func TestResultsOfOneReplyShareAMessage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "image")
	if err := os.WriteFile(path, []byte("png"), 0o600); err != nil {
		t.Fatal(err)
	}
	messages := append([]*loop.Message{user(" ")}, step("functions.look:0", "b")...)
	messages[0].Images = []tools.Image{{Path: path, MIME: "image/svg+xml"}}
	messages[1].Text = "\n"
	messages[2].Result.Failed = true
	messages[3].Images = []tools.Image{{Path: path, MIME: "image/png"}}
	e := serve(t, Settings{API: "messages", Vision: true}, blocksThen("end_turn", textBlock))
	e.mustReply(loop.Request{Messages: messages})
	equal(t, e.sent("messages.#.content.#.type"), `[["text"],["tool_use","tool_use"],["tool_result","tool_result"]]`)
	contains(t, e.sent("messages.0.content.0.text"), "left out")
	equal(t, e.sent("messages.2.content.#.tool_use_id"), e.sent("messages.1.content.#.id"))
	equal(t, strings.Contains(e.sent("messages"), "look:0"), false)
	equal(t, e.sent("messages.2.content.#.is_error"), "[true]")
	equal(t, e.sent("messages.2.content.1.content.1.source"), `{"type":"base64","media_type":"image/png","data":"cG5n"}`)
}

func TestMessagesRequestsAdaptToOlderModels(t *testing.T) {
	ok := blocksThen("end_turn", textBlock)
	e := serve(t, Settings{API: "messages", ReasoningEffort: "high"}, ok,
		invalid("max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens for claude-20241022"),
		invalid("adaptive thinking is not supported on this model"), ok)
	const head = "[max_tokens,thinking,output_config,tool_choice]"
	e.mustReply(loop.Request{})
	equal(t, e.sent(head), `[32000,{"type":"adaptive"},{"effort":"high"}]`)
	e.mustReply(loop.Request{})
	equal(t, e.sent(head), `[8192,{"type":"enabled","budget_tokens":4096}]`)
	e.mustReply(loop.Request{Tools: []*tools.Tool{{Name: "look"}}, ToolChoice: "required"})
	equal(t, e.sent(head), `[8192,{"type":"any"}]`)
	equal(t, e.sent("tools.0.input_schema.type"), `"object"`)
}

func TestMessagesEndings(t *testing.T) {
	for reason, want := range map[string]loop.Ending{
		"tool_use": loop.Complete, "max_tokens": loop.TooLong, "refusal": loop.Filtered,
		"pause_turn": "pause_turn", "model_context_window_exceeded": "model_context_window_exceeded",
	} {
		reply := serve(t, Settings{API: "messages"}, blocksThen(reason, textBlock, callBlock)).mustReply(loop.Request{})
		equal(t, reply.Ending, want)
		equal(t, reply.Calls[0].Problem == "", want == loop.Complete)
	}
}

func TestMessagesFailures(t *testing.T) {
	overloaded := anthropicError("overloaded_error", "Overloaded")
	limited := anthropicError("rate_limit_error", "This request would exceed the rate limit of 30,000 input tokens "+
		"per minute. Reduce the prompt length or the maximum tokens requested, or try again later.")
	whole := respond(200, `{"type":"message","content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`)
	e := serve(t, Settings{API: "messages"},
		respond(529, overloaded), streamOf("event: error\n", data(overloaded)), respond(429, limited), whole)
	equal(t, e.mustReply(loop.Request{}).Text, "ok")

	for _, answer := range []http.HandlerFunc{
		invalid("prompt is too long: 210000 tokens > 200000 maximum"),
		invalid("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000"),
		blocksThen("model_context_window_exceeded"),
	} {
		_, err := serve(t, Settings{API: "messages"}, answer).reply(loop.Request{})
		equal(t, errors.Is(err, loop.ErrOverflow), true)
	}
	e = serve(t, Settings{API: "messages"}, invalid("Your credit balance is too low to access the Anthropic API."))
	contains(t, e.mustFail(loop.Request{}), "no credit left")
	equal(t, e.count(), 1)
}

func TestMessagesListsEveryModel(t *testing.T) {
	e := serve(t, Settings{API: "messages", Key: "secret"}, respond(200, `{"data":[{"id":"a"}]}`))
	names, err := e.client.Models(t.Context())
	equal(t, fmt.Sprint(names, err), "[a] <nil>")
	request := e.requests[0]
	equal(t, request.URL.RawQuery+request.Header.Get("X-Api-Key")+request.Header.Get("Anthropic-Version"),
		"limit=1000secret2023-06-01")
}

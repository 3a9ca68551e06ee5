package model

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func okOnEitherAPI(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, responsesPath) {
		respond(200, `{"output":[{"type":"message","content":[{"text":"ok"}]}]}`)(w, r)
		return
	}
	say("ok")(w, r)
}

const foreignID = "functions.add:0"

// foreignTurn is a call that another model made, and its result with a picture.
func foreignTurn(t *testing.T) loop.Request {
	call := loop.Call{ID: foreignID, Name: "add", Args: json.RawMessage("{}")}
	return loop.Request{Tools: []*tools.Tool{tool("add", "{}")}, Messages: []*loop.Message{
		user("go"),
		{Role: loop.Assistant, Text: "\n", Calls: []loop.Call{call}},
		{Role: loop.Tool, CallID: foreignID, Result: &tools.Result{Images: picture(t)}},
	}}
}

func TestEachRefusalGetsItsRepair(t *testing.T) {
	for want, messages := range map[workarounds][]string{
		useResponses: {
			"Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead.",
			"This model is only supported in v1/responses and not in v1/chat/completions.",
		},
		replyAfterResults: {
			"Unexpected role 'user' after role 'tool'",
			"Conversation roles must alternate user/assistant/user/assistant/...",
		},
		plainCallIDs: {
			"Tool call id was functions.add:0 but must be a-z, A-Z, 0-9, with a length of 9.",
			"Tool call IDs should be alphanumeric strings with length 9!",
			"messages.1.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
			"Invalid 'messages[1].tool_calls[0].id': string too long. Expected a string with maximum length 40",
			"Value at 'messages.2.member.content.1.member.toolUse.toolUseId' failed to satisfy constraint",
		},
		noBlankText: {
			"messages: text content blocks must contain non-whitespace text",
			"The text field in the ContentBlock object at messages.1.content.0 is blank.",
			"the message at position 1 with role 'assistant' must not be empty",
		},
		alwaysReasoning: {
			"thinking is enabled but reasoning_content is missing in assistant tool call message at index 1",
			"The `reasoning_content` in the thinking mode must be passed back to the API.",
		},
		alwaysSignature: {"Function call is missing a thought_signature in functionCall parts."},
		noTools: {
			"registry.ollama.ai/library/gemma:2b does not support tools",
			"No endpoints found that support tool use.",
			`"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`,
			"Function calling is not enabled for models/gemma-3",
			"`tool calling` is not supported with this model",
			"This model doesn't support tool use.",
			"Unsupported parameter: 'tools'",
		},
		0: {"Unsupported parameter: 'tools[0].strict'", "tool_choice is not supported", "temperature must be 1"},
	} {
		for _, message := range messages {
			e := serve(t, Settings{}, refuse(400, "", message), okOnEitherAPI)
			_, err := e.reply(foreignTurn(t))
			if e.client.encoder.workarounds != want || (err != nil) != (want == 0) {
				t.Errorf("%s: got %b, %v; want %b", message, e.client.encoder.workarounds, err, want)
			}
		}
	}
}

func TestRepairsAddUpAndLeaveTheChatAlone(t *testing.T) {
	id := quote(plainID(foreignID))
	for api, want := range map[string]map[string]string{
		"chat": {
			"messages.#.role":              `["user","assistant","tool","assistant","user"]`,
			"messages.1.content":           "null",
			"messages.1.reasoning_content": quote(noReasoningText),
			"messages.1.tool_calls.0.id":   id,
			"messages.2.tool_call_id":      id,
		},
		"responses": {
			"input.1.type":    `"reasoning"`,
			"input.2.call_id": id,
			"input.3.call_id": id,
			"input.5.role":    `"assistant"`,
		},
	} {
		e := serve(t, Settings{API: api, Vision: true},
			refuse(400, "", "Invalid 'input[2].call_id': string too long"),
			refuse(400, "", "text content blocks must be non-empty"),
			refuse(400, "", "Unexpected role 'user' after role 'tool'"),
			refuse(400, "", "Missing `reasoning_content` field in the assistant message"),
			okOnEitherAPI)
		request := foreignTurn(t)
		stored := string(rawjson.Encode(request.Messages))
		e.mustReply(request)
		e.mustReply(request)
		equal(t, e.count(), 6)
		equal(t, string(rawjson.Encode(request.Messages)), stored)
		for path, value := range want {
			equal(t, e.sent(path), value)
		}
	}
}

func TestAModelWithoutToolsWarnsOnce(t *testing.T) {
	refusal := refuse(400, "", "small does not support tools")
	e := serve(t, Settings{}, refusal, say("ok"))
	request := offering(tool("add", "{}"))
	e.mustReply(request)
	e.mustReply(request)
	equal(t, e.sent("tools"), "")
	equal(t, strings.Count(e.said(trace.Warning), "without them"), 1)

	request.ToolChoice = "required"
	contains(t, serve(t, Settings{}, refusal).mustFail(request), "--tool-choice")
}

func TestASwitchOfAPIThatDoesNotHelpIsUndone(t *testing.T) {
	e := serve(t, Settings{}, refuse(404, "", "use /v1/responses"), refuse(404, "", "not found"), say("ok"))
	contains(t, e.mustFail(loop.Request{}), responsesPath+": HTTP 404")
	equal(t, e.mustReply(loop.Request{}).Text, "ok")
}

func TestReasoningDetailsAreMergedByIndex(t *testing.T) {
	merged := mergeReasoning([]string{
		`{"type":"t","index":0,"text":"a","signature":""}`, `{"type":"s","index":1,"summary":"x"}`,
		`{"type":"t","index":0,"text":"b"}`, `{"type":"t","index":0,"text":null,"signature":"sig"}`,
		`{"type":"s","index":1,"summary":"y"}`, `{"type":"e","index":1,"data":"1"}`, `{"type":"e","index":1,"data":"2"}`,
	})
	equal(t, array(merged), `[{"type":"t","index":0,"text":"ab","signature":"sig"},{"type":"s","index":1,"summary":"xy"},`+
		`{"type":"e","index":1,"data":"1"},{"type":"e","index":1,"data":"2"}]`)
}

func TestPhasesGoBack(t *testing.T) {
	item := func(text, phase string) string {
		return data(`{"type":"response.output_text.delta","delta":"`+text+`"}`) +
			data(`{"type":"response.output_item.done","item":{"type":"message","phase":"`+phase+`"}}`)
	}
	e := serve(t, Settings{API: "responses"}, streamOf(item("Looking.", "commentary"), item("Found.", "final_answer"), done))
	e.mustReply(loop.Request{Messages: []*loop.Message{e.mustReply(loop.Request{}), user("more")}})
	equal(t, e.sent("input.#.content"), `["Looking.","Found.","more"]`)
	equal(t, e.sent("input.#.phase"), `["commentary","final_answer"]`)
}

func TestOllamaGetsReferencesWrittenOut(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"$ref":"#/$defs/a","description":"A"},` +
		`"b":{"oneOf":[{"const":"x"},{"type":"integer"}]},"self":{"$ref":"#"}},"$defs":{"a":{"type":"string"}}}`
	e := serve(t, Settings{Provider: "ollama"}, say("ok"))
	e.mustReply(offering(tool("add", schema)))
	equal(t, e.sent("tools.0.function.parameters.properties.a"), `{"description":"A","type":"string"}`)
	equal(t, e.sent("tools.0.function.parameters.properties.b"), `{"anyOf":[{"const":"x","enum":["x"]},{"type":"integer"}]}`)
	equal(t, strings.Contains(e.sent("tools"), "$ref"), false)
}

func TestTheSpareHostIsUsedOnlyWhenNothingListens(t *testing.T) {
	spare := serve(t, Settings{}, say("spare"))
	e := serve(t, Settings{SpareHost: spare.Listener.Addr().String()}, say("first"))
	equal(t, e.mustReply(loop.Request{}).Text, "first")
	e.Close()
	e.client.Close()
	equal(t, e.mustReply(loop.Request{}).Text, "spare")
	contains(t, e.client.conn.safeURL(""), spare.URL)
}

func TestAnthropicsModelListGetsItsOwnHeaders(t *testing.T) {
	e := serve(t, Settings{Key: "sk-ant-api03-example"}, respond(200, `{"data":[{"id":"claude"}]}`))
	_, err := e.client.Models(t.Context())
	equal(t, err, nil)
	equal(t, e.requests[0].Header.Get("X-Api-Key"), "sk-ant-api03-example")
	equal(t, e.requests[0].Header.Get("Anthropic-Version"), "2023-06-01")
}

func TestAnUntrustedCertificateGetsAHint(t *testing.T) {
	server := httptest.NewTLSServer(say("ok"))
	defer server.Close()
	e := &endpoint{t: t, client: mustNew(t, Settings{BaseURL: server.URL, Model: "small"})}
	contains(t, e.mustFail(loop.Request{}), "if you trust the authority")
}

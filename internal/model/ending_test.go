package model

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

func TestHowAChatReplyEnded(t *testing.T) {
	for reason, want := range map[string]loop.Ending{
		"stop": loop.Complete, "STOP": loop.Complete, "tool_calls": loop.Complete, "eos": loop.Complete,
		"null": loop.Complete, "length": loop.TooLong, "MAX_TOKENS": loop.TooLong, "sensitive": loop.Filtered,
		"content_filter: RECITATION": loop.Filtered, "abort": "abort", "something new": "something new",
	} {
		e := serve(t, Settings{}, streamOf(text("The"), part(0, "a", "add", "{}"), finish(reason), finish("stop"), done))
		reply := e.mustReply(offering(tool("add", "{}")))
		equal(t, reply.Ending, want)
		equal(t, reply.Calls[0].Problem == "", want == loop.Complete)
	}
}

func TestHowAResponseEnded(t *testing.T) {
	for _, c := range []struct {
		event, response string
		want            loop.Ending
	}{
		{"completed", `{"status":"completed","usage":{"output_tokens":3}}`, loop.Complete},
		{"completed", `{"status":"completed","usage":{"output_tokens":9}}`, loop.TooLong},
		{"completed", `{"status":"cancelled"}`, "cancelled"},
		{"incomplete", `{}`, "incomplete"},
		{"incomplete", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"}}`, loop.TooLong},
	} {
		e := serve(t, Settings{API: "responses", MaxTokens: 9}, streamOf(
			typed("response.output_text.delta", `"delta":"The"`), typed("response."+c.event, `"response":`+c.response)))
		equal(t, e.mustReply(loop.Request{}).Ending, c.want)
	}
}

func TestAConstrainedAnswerIsWholeOrMalformed(t *testing.T) {
	for rest, want := range map[string]string{ // "" if it is malformed
		`See C:\Users\ann"}}`: "", `See C:\users"}}`: "", `He said "hello" twice"}}`: "", `It never ends`: "",
		`Half an escape \u00`: "", `A", "lang": "en"}}`: "A", `A"}`: "A", "A\x1bB\nC\"}}": "A\x1bB\nC",
		`A\ud83d"}}`: "A\ufffd",
	} {
		reply := `{"tool": "answer", "arguments": {"text": "` + rest
		for _, answer := range []http.HandlerFunc{say(reply), letters(reply)} {
			got := serve(t, Settings{ToolsInPrompt: true}, answer).mustReply(offering(tool("weather", city)))
			if (got.Ending == loop.Malformed) != (want == "") || want != "" && got.Text != want {
				t.Errorf("%s gave %q, which ended as %q", rest, got.Text, got.Ending)
			}
		}
	}
}

func TestAWrittenValueArrivesWholeOrNotAtAll(t *testing.T) {
	write := offering(tool("write", `{"type":"object","properties":{"path":{},"content":{}}}`))
	for value, runs := range map[string]bool{
		"<a>\n<parameter name=\"port\">80</parameter>\n</a>": true,
		"a</parameter>":                        true,
		"a\n</function>\n</tool_call>\n```\nb": true,
		"a\n</parameter>\n</function>\nb":      true,
		"a</parameter>\n<parameter=path>b":     false,
		"a</parameter>\n<parameter=other>b":    false,
		"<function=write><parameter=path>a</parameter></function><function=write><parameter=path>b": false,
	} {
		tagged := "<function=write>\n<parameter=path>\nf\n</parameter>\n<parameter=content>\n" + value + "\n</parameter>\n</function>"
		asJSON := `<function=write>{"content":` + quote(value) + "}</function>"
		for reply, runs := range map[string]bool{tagged: runs, asJSON: true} {
			var ran []json.RawMessage
			for _, call := range serve(t, Settings{TextCalls: true}, say(reply)).mustReply(write).Calls {
				if call.Problem == "" {
					ran = append(ran, call.Args)
				}
			}
			if runs != (ran != nil) || runs && gjson.GetBytes(ran[0], "content").Str != value {
				t.Errorf("%q ran %s", reply, ran)
			}
		}
	}
}

func TestAWrittenCallThatCannotBeReadIsSaid(t *testing.T) {
	e := serve(t, Settings{TextCalls: true}, say(`<tool_call>{"name": "weather", "arguments": {"city": "O"slo"}}`))
	equal(t, callsOf(e.mustReply(offering(tool("weather", city)))), "")
	contains(t, e.said(trace.Warning), "nothing was run")
}

func TestALlamaCppRouterIsToldTheModel(t *testing.T) {
	e := serve(t, Settings{Provider: "llamacpp", BaseURL: "/v1?v=1", Model: "a/b"},
		respond(200, `{"default_generation_settings":{"n_ctx":7168}}`))
	equal(t, e.client.Window(t.Context()), 7168)
	equal(t, e.requests[0].RequestURI, "/props?v=1&autoload=false&model=a%2Fb")
}

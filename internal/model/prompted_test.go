package model

import (
	"net/http"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const city = `{"type":"object","properties":{"city":{"type":"string","description":"Its name. More words."}},"required":["city"]}`

// letters streams a reply one character at a time.
func letters(reply string) http.HandlerFunc {
	var events []string
	for _, r := range reply {
		events = append(events, text(string(r)))
	}
	return streamOf(append(events, finish("stop"), done)...)
}

func TestAReplyThatIsWhollyACallBecomesOne(t *testing.T) {
	const written, oslo = `{"name": "weather", "arguments": {"city": "Oslo"}}`, `new weather{"city":"Oslo"}`
	for reply, want := range map[string]string{
		written: oslo,
		"\n<tool_call>\n" + written + "\n</tool_call>\n":                                                     oslo,
		"<tool_call>" + written + "</tool_call><tool_call>" + written:                                        oslo + ", " + oslo,
		"```json\n" + written + "\n```":                                                                      oslo,
		"[TOOL_CALLS] [" + written + "," + written + "]":                                                     oslo + ", " + oslo,
		`<|tool_call|>[{"type":"function","function":{"name":"weather","arguments":"{\"city\":\"Oslo\"}"}}]`: oslo,
		`<|python_tag|>{"name":"weather","parameters":{"city":"Oslo"}}`:                                      oslo,
		`<function=weather>{"city":"Oslo"}</function>`:                                                       oslo,
		"<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>":   oslo,
		"You could write " + written:                                                                         "",
		written + " is how it is called.":                                                                    "",
		"```json\n" + written + "\n```\nLike so":                                                             "",
		`{"name": "rain", "arguments": {}}`:                                                                  "",
		`{"name": "weather", "age": 3}`:                                                                      "",
		`{"name": "weather"}`:                                                                                "",
		"[1, 2]":                                                                                             "", "[]": "", "<b>hi</b>": "", "```": "", "{": "",
	} {
		for _, answer := range []http.HandlerFunc{say(reply), letters(reply)} {
			e := serve(t, Settings{TextCalls: true}, answer)
			message := e.mustReply(offering(tool("weather", city)))
			if shown := e.said(trace.Text); callsOf(message) != want || shown != message.Text || (want == "") != (shown == reply) {
				t.Errorf("%q gave the calls %q and showed %q", reply, callsOf(message), shown)
			}
		}
	}
	e := serve(t, Settings{}, say(written))
	equal(t, callsOf(e.mustReply(offering(tool("weather", city)))), "")
	contains(t, e.said(trace.Warning), "--text-calls")
}

func TestProseAndAConstrainedAnswerStream(t *testing.T) {
	for _, c := range []struct{ reply, want string }{
		{"```go\nfunc main() {}\n```", "```go\nfunc main() {}\n```"},
		{`{ "tool": "answer", "arguments": { "text": "鹭 \"a\"\n\u00e9\ud83d\ude00 \\ done" } }`, "鹭 \"a\"\né😀 \\ done"},
		{`{"tool":"answer","arguments":{"text":"a \ud83d broken pair"}}`, "a \ufffd broken pair"},
	} {
		e := serve(t, Settings{ToolsInPrompt: true}, letters(c.reply))
		message := e.mustReply(offering(tool("weather", city)))
		if message.Text != c.want || e.said(trace.Text) != c.want || len(e.events) < 8 {
			t.Errorf("%s gave %q in %d pieces", c.reply, message.Text, len(e.events))
		}
	}
}

func TestToolsInPrompt(t *testing.T) {
	const call = `{"tool": "weather", "arguments": {"city":"Oslo"}}`
	e := serve(t, Settings{ToolsInPrompt: true}, letters(call))
	weather := tool("weather", city)
	weather.OwnName = "weather"
	request := loop.Request{System: "Be brief.", Tools: []*tools.Tool{weather, tool("answer", "{}")}, Messages: []*loop.Message{user("Rain?")}}
	const choices = "response_format.json_schema.schema.anyOf.#.properties.tool.const"
	for _, want := range []string{`["weather","answer","final_answer","cannot"]`, `["weather","answer","final_answer","cannot"]`, `["answer","final_answer","cannot"]`, `["final_answer","cannot"]`} {
		reply := e.mustReply(request)
		equal(t, callsOf(reply)+reply.Text+e.sent("tools"), `new weather{"city":"Oslo"}`)
		equal(t, e.sent(choices), want)
		request.Messages = append(request.Messages, reply, reply.Calls[0].Answer(tools.Result{Text: "wet"}))
	}
	contains(t, e.sent("messages.0.content"), "Be brief.", "weather(city: string): A tool.")
	equal(t, e.sent("messages.#.role"), `["system","user","assistant","user","assistant","user","assistant","user"]`)
	equal(t, e.sent("messages.2.content"), quote(call))
	contains(t, e.sent("messages.3.content"), "wet", "Rain?")

	for choice, want := range map[string]string{"none": `["final_answer","cannot"]`, "required": `["weather","answer"]`, "weather": `["weather"]`} {
		e.mustReply(loop.Request{Tools: request.Tools, ToolChoice: choice})
		equal(t, e.sent(choices), want)
	}
	e.mustReply(loop.Request{})
	equal(t, e.sent("response_format"), "")

	e = serve(t, Settings{ToolsInPrompt: true}, streamOf(text(call[:40]), finish("length"), done))
	equal(t, callsOf(e.mustReply(offering(weather))), "new weather{}!")
}

func TestRefusalsLeadToToolsInThePrompt(t *testing.T) {
	for refusal, settings := range map[string]Settings{
		"small does not support tools":                      {TextCalls: true},
		"This response_format type is unavailable now":      {ToolsInPrompt: true},
		"JSON schema conversion failed: Unrecognized anyOf": {ToolsInPrompt: true},
	} {
		e := serve(t, settings, refuse(400, "", refusal), say(`<tool_call>{"name":"weather","arguments":{}}</tool_call>`))
		equal(t, callsOf(e.mustReply(offering(tool("weather", city)))), "new weather{}")
		equal(t, e.sent("tools")+e.sent("response_format"), "")
		contains(t, e.sent("messages.0.content"), "weather(city: string)", "<tool_call>")
		equal(t, strings.Contains(e.said(trace.Warning), "text"), settings.ToolsInPrompt)
	}
}

func TestAThoughtIsShownAsReasoning(t *testing.T) {
	e := serve(t, Settings{ToolsInPrompt: true}, letters(`{"thought": "I \"see\".", "tool": "answer", "arguments": {"text": "ok"}}`))
	equal(t, e.mustReply(offering(tool("weather", city))).Text+e.said(trace.Reasoning), `okI "see".`)
}

package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

var framings = map[string]string{
	"keep-alives":           strings.Repeat(": wait\n\n", 5000) + text("four") + done,
	"pings":                 "event: ping\ndata: 12:00\n\n" + data("null") + data("") + text("four") + done,
	"no choices":            strings.Repeat(data(`{"choices":[],"prompt_filter_results":[]}`), 500) + data("{}") + text("four") + done,
	"BOM and CRLF":          "\ufeff" + strings.ReplaceAll(text("four")+done, "\n", "\r\n"),
	"no spaces or blanks":   strings.NewReplacer("\n\n", "\n", ": ", ":").Replace(text("fo") + text("ur") + done),
	"data on several lines": "id: 1\ndata: {\"choices\":\ndata: [{\"delta\":{\"content\":\"four\"}}]}\n\n" + done,
	"no DONE":               text("four") + strings.TrimSpace(finish("stop")),
	"a null error":          data(`{"error":null,"choices":[{"delta":{"content":"four"}}]}`) + done,
	"content in parts":      delta(`"content":[{"type":"text","text":"fo"},{"type":"text","text":"ur"}]`) + done,
	"repeated at the end":   text("four") + data(`{"choices":[{"message":{"content":"four"},"finish_reason":"stop"}]}`),
	"not streamed":          "{\n \"choices\": [\n  {\"message\": {\"content\": \"four\"}}\n ]\n}",
}

func TestFraming(t *testing.T) {
	for name, body := range framings {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, streamOf(body))
			equal(t, e.mustReply(loop.Request{}).Text, "four")
			equal(t, e.said(trace.Text)+e.said(trace.Warning), "four")
		})
	}
}

var errorsIn200 = map[string]string{
	"object":             ": wait\n\n" + data(`{"choices":[],"error":{"code":400,"message":"no route"}}`) + done,
	"beside a choice":    text("Th") + data(`{"error":{"message":"no route"},"choices":[{"delta":{},"finish_reason":"error"}]}`),
	"in a choice":        data(`{"choices":[{"error":{"message":"no route"}}]}`) + done,
	"from upstream":      data(`{"error":{"message":"failed","metadata":{"raw":"no route"}}}`),
	"string":             data(`{"error":"bad [[x]]: no route"}`) + done,
	"string and message": `{"error":"Bad Request","message":"no route"}`,
	"array":              `[{"error":{"message":"no route"}}]`,
	"array in an event":  data(`[{"error":{"message":"no route"}}]`) + done,
	"array of strings":   data(`{"error":["no route"]}`) + done,
	"named event":        "event: error\n" + data(`{"reason":"no route"}`) + done,
	"only a message":     data(`{"code":"Bad","message":"no route"}`) + done,
	"error field":        "error: {\"message\":\"no route\"}\n\n" + done,
	"bare in a stream":   text("Th") + `{"error":{"message":"no route"}}` + "\n" + done,
	"plain":              "no route",
	"plain and DONE":     "no route\n\n" + done,
	"plain in an event":  text("Th") + "data: no route",
	"web page":           "<html><style>p{}</style>" + strings.Repeat("<div> ", 2000) + "<p>no\n route</p></html>",
}

func TestAnErrorInsideA200(t *testing.T) {
	for name, body := range errorsIn200 {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, streamOf(body))
			got := e.mustFail(loop.Request{})
			contains(t, got, "no route", e.URL+chatPath)
			equal(t, strings.Contains(got, `"message"`), false)
			equal(t, e.count(), 1)
		})
	}
}

func TestAnUnfinishedStreamFailsAndIsNotRepeated(t *testing.T) {
	call := part(0, "a", "add", "{}")
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"empty":             {streamOf(), "ended before"},
		"after text":        {streamOf(text("The tot")), "ended before"},
		"after a call":      {streamOf(call), "ended before"},
		"inside an event":   {streamOf(call, `data: {"choi`), "ended before"},
		"inside a field":    {streamOf(call, `da`), "ended before"},
		"connection lost":   {respond(200, call, "Content-Length", "9999"), "the stream broke"},
		"stopped by error":  {streamOf(call, finish("error"), done), "reason error"},
		"busy after text":   {streamOf(text("The"), data(`{"error":{"code":503,"message":"busy"}}`)), "busy"},
		"stalled at once":   {stall(), "--idle-timeout"},
		"stalled in a call": {stall(call), "--idle-timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := serve(t, Settings{IdleTimeout: time.Second}, c.answer, say("again"))
			contains(t, e.mustFail(loop.Request{}), c.want)
			equal(t, e.count(), 1)
		})
	}
}

func keepAlive(w http.ResponseWriter, r *http.Request, times int) {
	for i := 0; i < times && r.Context().Err() == nil; i++ {
		_, _ = io.WriteString(w, ": wait\n\n")
		w.(http.Flusher).Flush()
		time.Sleep(20 * time.Millisecond)
	}
}

func TestWaitsThatAreNotAStall(t *testing.T) {
	const idle = time.Second
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		pause  time.Duration
	}{
		"keep-alives first": {answer: func(w http.ResponseWriter, r *http.Request) {
			keepAlive(w, r, 60)
			_, _ = io.WriteString(w, text("ok")+done)
		}},
		"keep-alives after the finish": {answer: func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, text("ok")+finish("stop"))
			keepAlive(w, r, 1e6)
		}},
		"left open after DONE": {answer: stall(text("ok"), done)},
		"a slow reader":        {streamOf(text("ok"), strings.Repeat(": wait\n", 1e5), done), idle * 6 / 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := serve(t, Settings{IdleTimeout: idle}, c.answer)
			message, err := e.client.Reply(t.Context(), loop.Request{}, func(trace.Event) { time.Sleep(c.pause) })
			if err != nil || message.Text != "ok" {
				t.Errorf("got %+v, %v", message, err)
			}
		})
	}
}

func TestCancelMidStream(t *testing.T) {
	e := serve(t, Settings{}, stall(text("The")), say("next"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := e.client.Reply(ctx, loop.Request{}, func(trace.Event) {
		equal(t, e.client.Name(), "small") // must not wait for the reply
		cancel()
	})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, e.mustReply(loop.Request{}).Text, "next")
}

func TestRepliesOverALimit(t *testing.T) {
	var calls strings.Builder
	for i := range maxCalls + 1 {
		calls.WriteString(part(i, "", "add", "{}"))
	}
	for name, c := range map[string]struct{ body, want string }{
		"one line":   {"data: " + strings.Repeat("x", maxReply), "32 MiB"},
		"many calls": {calls.String() + done, "1000 tool calls"},
	} {
		t.Run(name, func(t *testing.T) {
			contains(t, serve(t, Settings{}, streamOf(c.body)).mustFail(loop.Request{}), c.want)
		})
	}
}

// The replyBuilder starts nearly full, since parsing 32 MiB of events is slow under the race detector.
func TestEveryPartOfAReplyCountsTowardsTheLimit(t *testing.T) {
	piece := strings.Repeat("x", 60)
	for _, event := range []string{text(piece), part(0, "", "", piece), delta(`"reasoning":` + quote(piece))} {
		e := serve(t, Settings{}, streamOf(event, event, done))
		reply := newReplyBuilder(trace.Discard)
		reply.size = maxReply - 100
		contains(t, fmt.Sprint(e.client.stream(t.Context(), &requestBody{[]byte("{}")}, reply)), "32 MiB")
	}
}

func TestThinkTags(t *testing.T) {
	for name, c := range map[string]struct{ pieces, thought, answer string }{
		"split":       {"\n<th|ink>a<b</|thi|nk>\n|\nfour", "a<b", "four"},
		"mid-answer":  {"Use |<think>x</think>", "", "Use <think>x</think>"},
		"second pair": {"<think>a</think>b<think>c", "a", "b<think>c"},
		"not the tag": {"<thi|ng>", "", "<thing>"},
		"only begun":  {"<thi", "", "<thi"},
		"not closed":  {"<think>a</th", "a</th", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var events []string
			for piece := range strings.SplitSeq(c.pieces, "|") {
				events = append(events, text(piece))
			}
			events = append(events, part(0, "a", "add", "{}"), done) // with a call, a reply may have no text
			e := serve(t, Settings{}, streamOf(events...))
			equal(t, e.mustReply(loop.Request{}).Text, c.answer)
			equal(t, e.said(trace.Text)+"|"+e.said(trace.Reasoning), c.answer+"|"+c.thought)
		})
	}
}

func TestReasoningGoesBackOnlyToItsEndpoint(t *testing.T) {
	const signature = `{"google":{"thought_signature":"c2ln"}}`
	for path, c := range map[string]struct{ events, want string }{
		"reasoning_content":          {delta(`"reasoning_content":"h"`) + delta(`"reasoning_content":"m","reasoning":null`), `"hm"`},
		"reasoning":                  {delta(`"reasoning":"hm"`), `"hm"`},
		"reasoning_details":          {delta(`"reasoning_details":[{"z":1}]`) + delta(`"reasoning_details":[{"a":2}]`), `[{"z":1},{"a":2}]`},
		"extra_content":              {delta(`"extra_content":` + signature), signature},
		"tool_calls.0.extra_content": {delta(`"tool_calls":[{"extra_content":` + signature + `}]`), signature},
	} {
		t.Run(path, func(t *testing.T) {
			e, other := serve(t, Settings{}, streamOf(part(0, "a", "add", "{}"), c.events, done)), serve(t, Settings{}, say("ok"))
			message := e.mustReply(loop.Request{})
			next := loop.Request{Messages: []*loop.Message{message, message.Calls[0].Answer(tools.Result{})}}
			e.mustReply(next)
			other.mustReply(next)
			equal(t, e.sent("messages.0."+path), c.want)
			equal(t, other.sent("messages.0."+path), "")
			equal(t, message.Text, "")
		})
	}
}

func TestWarnings(t *testing.T) {
	usage := func(tokens int) string {
		return text("ok") + data(fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d}}`, tokens))
	}
	for name, c := range map[string]struct{ events, want string }{
		"call in tags":      {text(`<tool_call>{"name":"add"}</tool_call>`), "tool parser"},
		"call as JSON":      {text("```json\n{\"name\": \"add\", \"arguments\": {}}\n```"), "tool parser"},
		"call as Python":    {text(`[add(x=1)]`), "tool parser"},
		"other JSON":        {text(`{"name": "Ann", "arguments": 2} does not add up`), ""},
		"prompt cut":        {usage(4096), "truncated"},
		"prompt read whole": {usage(8000), ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, streamOf(c.events, done))
			message := e.mustReply(loop.Request{Tools: []*tools.Tool{tool("add", "{}")}, Messages: []*loop.Message{user(strings.Repeat("word ", 8000))}})
			equal(t, len(message.Calls), 0)
			equal(t, e.said(trace.Warning) == "", c.want == "")
			contains(t, e.said(trace.Warning), c.want)
		})
	}
}

func TestUsage(t *testing.T) {
	for _, event := range []string{
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`,
		`{"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_cache_hit_tokens":4}}`,
		`{"choices":[{"usage":{"prompt_tokens":9,"completion_tokens":2,"cached_tokens":4}}]}`,
	} {
		e := serve(t, Settings{}, streamOf(text("ok"), finish("stop"), data(event), done))
		equal(t, e.mustReply(loop.Request{}).Usage, trace.Usage{Input: 9, Output: 2, Cached: 4})
	}
}

package model

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

func TestOverflowInEachProvidersWords(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"OpenAI":    refuse(400, "", "This model's maximum context length is 8192 tokens."),
		"Gemini":    respond(400, `[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum"}}]`),
		"DashScope": refuse(400, "invalid_parameter_error", "Range of input length should be [1, 30720]"),
		"Kimi":      refuse(400, "", "Your request exceeded model token limit: 8192"),
		"llama.cpp": refuse(500, "", "the request exceeds the available context size"),
		"LM Studio": respond(400, `{"error":"The number of tokens to keep is greater than the context length"}`),
		"Zhipu":     refuse(400, "1261", "Prompt 超长"),
		"as number": respond(400, `{"error":{"code":1261,"message":"Prompt 超长"}}`),
		"a proxy":   respond(413, "<html>Too Large</html>"),
		"in a 200":  streamOf(data(`{"error":{"code":"context_length_exceeded","message":"too long"}}`)),
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, answer)
			if _, err := e.reply(loop.Request{}); !errors.Is(err, loop.ErrOverflow) || e.count() != 1 {
				t.Errorf("got %v after %d requests", err, e.count())
			}
		})
	}
}

func TestPassingFailuresAreRetriedVisibly(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"rate limit":           refuse(429, "rate_limit_exceeded", "slow down", "Retry-After", "0"),
		"DashScope throttling": refuse(429, "insufficient_quota", "Allocated quota exceeded, please increase your quota limit."),
		"tokens a minute":      refuse(429, "", "input token count per minute exceeded"),
		"bad gateway":          respond(502, "<html>Bad Gateway</html>"),
		"busy in a 200":        streamOf(data(`{"error":{"code":503,"message":"busy"}}`)),
		"hung up":              func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, answer, say("ok"))
			equal(t, e.mustReply(loop.Request{}).Text, "ok")
			contains(t, e.said(trace.Retry), "retry 1 of 3")

			e = serve(t, Settings{}, answer)
			e.mustFail(loop.Request{})
			equal(t, e.count(), 1+maxRetries)
		})
	}
}

func TestLastingFailuresAreNotRetried(t *testing.T) {
	const key = "sk-secret-0123456789"
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"empty account":   {refuse(429, "insufficient_quota", "check your plan and billing"), "no credit"},
		"empty at Zhipu":  {refuse(429, "1113", "余额不足"), "no credit"},
		"payment":         {refuse(402, "", "Insufficient Balance"), "no credit"},
		"long wait":       {refuse(429, "", "slow down", "Retry-After", "61"), "1m1s"},
		"long wait, date": {refuse(503, "", "down", "Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), "asks for a wait"},
		"wrong key":       {refuse(401, "", "Incorrect key "+key), "[API_KEY]; check the API key"},
		"key at the cut":  {refuse(401, "", strings.Repeat("x", 588)+key), "check the API key"},
		"no such model":   {refuse(404, "", "no model small"), "check the model's name"},
		"wrong API":       {refuse(400, "", "use /v1/responses instead"), "--api responses"},
		"no body":         {respond(400, ""), "Bad Request"},
		"lost POST":       {respond(302, "", "Location", "/login"), "redirects to /login"},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{Key: key, API: "chat", BaseURL: "/v1?key=sk-secret"}, c.answer, say("again"))
			got := e.mustFail(loop.Request{})
			contains(t, got, c.want, e.URL+"/v1"+chatPath)
			equal(t, strings.Contains(got, "sk-secret"), false)
			equal(t, e.count(), 1)
		})
	}
}

func TestAKeyOfLettersAloneIsMaskedInErrors(t *testing.T) {
	for key, want := range map[string]string{
		"abcdefg":         "Incorrect key abcdefg",
		"abcdefgh":        "Incorrect key [API_KEY]",
		"abcdefghijklmno": "Incorrect key [API_KEY]",
	} {
		e := serve(t, Settings{Key: key}, refuse(401, "", "Incorrect key "+key))
		contains(t, e.mustFail(loop.Request{}), want)
	}
}

func TestRetryAfterIsAnnouncedAndCanBeCancelled(t *testing.T) {
	e := serve(t, Settings{}, refuse(429, "", "slow down", "Retry-After", "60"))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := e.client.Reply(ctx, loop.Request{}, func(event trace.Event) {
		contains(t, event.Text, "slow down", "in 60.0 s")
		cancel()
	})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, e.count(), 1)
}

func TestAnUnreachableEndpoint(t *testing.T) {
	e := serve(t, Settings{}, say("ok"))
	secure := mustNew(t, Settings{BaseURL: strings.Replace(e.URL, "http", "https", 1), Model: "small"})
	_, err := secure.Reply(t.Context(), loop.Request{}, func(event trace.Event) { t.Error(event.Text) })
	contains(t, fault.Explain(err), "HTTP response to HTTPS", "--base-url")

	e.Close()
	contains(t, e.mustFail(loop.Request{}), e.URL, "check that the endpoint is running")
	equal(t, e.said(trace.Retry), "")
}

func TestRedirectsStayOnTheHost(t *testing.T) {
	other := serve(t, Settings{}, say("elsewhere"))
	e := serve(t, Settings{}, respond(307, "", "Location", "/moved"), say("ok"), respond(307, "", "Location", other.URL))
	equal(t, e.mustReply(loop.Request{}).Text, "ok")
	equal(t, e.sent("model"), `"small"`)
	contains(t, e.mustFail(loop.Request{}), "redirects to "+other.URL)
	equal(t, other.count(), 0)
}

func TestARefusedFieldIsDroppedForGood(t *testing.T) {
	for _, c := range []struct{ refusal, gone, instead string }{
		{"Unknown field stream_options", "stream_options", "stream"},
		{"Use 'max_completion_tokens' instead of 'max_tokens'", "max_tokens", "max_completion_tokens"},
		{"property 'reasoning' is unsupported", "messages.0.reasoning", "messages.0.content"},
	} {
		t.Run(c.gone, func(t *testing.T) {
			e := serve(t, Settings{MaxTokens: 9}, streamOf(delta(`"reasoning":"hm"`), text("ok"), done), refuse(400, "", c.refusal), say("ok"))
			request := loop.Request{Messages: []*loop.Message{e.mustReply(loop.Request{}), user("more")}}
			e.mustReply(request)
			e.mustReply(request)
			equal(t, e.count(), 4)
			equal(t, e.sent(c.gone), "")
			equal(t, e.sent(c.instead) != "", true)
		})
	}
}

func TestRefusedSchemas(t *testing.T) {
	const schema = `{"type":"object","properties":{"url":{"type":"string","format":"uri"}}}`
	long := tool("get.page", schema)
	long.Description = strings.Repeat("长", 1500)
	request := offering(tool("plain", `{"properties":{},"type":"object"}`), long)
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		blamed bool
	}{
		"Gemini":      {refuse(400, "", `Unknown name "format" at 'tools[0].function_declarations[1].parameters'`), true},
		"OpenAI":      {refuse(400, "", "Invalid schema for function 'get_page': 'uri' is not a valid format"), true},
		"description": {refuse(400, "", "Invalid 'tools[1].function.description': string too long"), true},
		"Kimi":        {refuse(400, "", "tools.function.parameters is not a valid moonshot flavored json schema"), false},
		"llama.cpp":   {refuse(500, "", "JSON schema conversion failed"), false},
		"in a 200":    {streamOf(data(`{"error":{"message":"failed to parse grammar"}}`)), false},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{}, c.answer, say("ok"))
			e.mustReply(request)
			contains(t, e.said(trace.Retry), "reduced schemas for get.page")
			equal(t, strings.Contains(e.said(trace.Retry), "the tool is get.page"), c.blamed)
			equal(t, e.sent("tools.1.function.parameters.properties"), `{"url":{"type":"string"}}`)
			equal(t, e.sent("tools.1.function.description"), quote(strings.Repeat("长", 1023)+"…"))
		})
	}
	t.Run("once, and undone if it does not help", func(t *testing.T) {
		refusal := refuse(400, "", "tools[1] is bad")
		e := serve(t, Settings{}, refusal, refusal, say("ok"))
		contains(t, e.mustFail(request), "--deny get.page")
		e.mustReply(request)
		equal(t, e.sent("tools.1.function.parameters"), schema)
	})
}

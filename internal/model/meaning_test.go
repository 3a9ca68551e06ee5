package model

import (
	"net/http"
	"testing"
	"time"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

func refusal(status int, message string) *failure {
	f := newFailure(message, "")
	f.api.HTTPStatusCode = status
	f.api.Type = "invalid_request_error"
	return f
}

func TestOverflowIsKnownByItsMeaning(t *testing.T) {
	for _, message := range []string{
		"This model's maximum prompt length is 8192 but the request contains 9100 tokens.",
		"invalid params, context window exceeds limit (2013)",
		"input length and `max_tokens` exceed context limit: 7900 + 1024 > 8192",
		"Cannot truncate prompt with n_keep (9100) >= n_ctx (8192)",
		"Trying to keep the first 9100 tokens when context the overflows.",
		"the input length exceeds the context length",
		"Input is too long for requested model.",
		"Too many input tokens. Max input tokens: 8192, request input token count: 9279",
		"prompt is too long: 213462 tokens > 200000 maximum",
		"prompt token count of 9100 exceeds the limit of 8192",
		"Please reduce the length of the messages or completion.",
		"The decoder prompt (length 9100) is longer than the maximum model length of 8192.",
		"'max_tokens' is too large: 4096. This model's maximum context length is 8192 tokens and your request has 5000 input tokens",
		"max_tokens must be at least 1, got -186.",
		"Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens",
		"Input validation error: `inputs` must have less than 4096 tokens. Given: 5000",
		"Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length",
		"too many tokens: total number of tokens in the prompt cannot exceed 4081 - received 5000",
		"Total tokens of image and text exceed max message tokens. Request id: 0217",
		"Request body too large for gpt-4o model. Max size: 8000 tokens.",
		"Input tokens exceed the configured limit of 272000 tokens.",
		"length of prompt_tokens (40000) must be less than max_seq_len (32768).",
		"Rate limit: Request too large on tokens per minute (TPM): Limit 6,000, Requested 9,100",
		"输入长度超过模型限制",
	} {
		if !refusal(400, message).overflow() {
			t.Errorf("missed: %s", message)
		}
	}
	for _, message := range []string{
		"max_tokens is too large: 100000. This model supports at most 16384 completion tokens, whereas you provided 100000.",
		"max_tokens: 100000 > 64000, which is the maximum allowed number of output tokens for this model",
		"`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window`",
		"The maximum tokens you requested exceeds the model limit of 4096",
		"Invalid 'max_tokens': Input should be less than or equal to 8192; it exceeds the limit",
		"Invalid 'tools[1].function.description': string too long. Expected a string with maximum length 1024",
		"Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40",
		"Invalid 'input[2].call_id': string too long. Expected a string with maximum length 64",
		"You have exceeded your monthly allowance of tokens.",
		"This request exceeds the tokens left in your plan",
		"输入超过本月额度",
		"Invalid 'tools': array too long. Expected an array with maximum length 128",
		"Invalid 'user': string too long.",
		"context deadline exceeded",
		"The request took too long",
		"Too many tokens, please wait before trying again.",
	} {
		if refusal(400, message).overflow() {
			t.Errorf("mistaken: %s", message)
		}
	}
	for message, want := range map[string]bool{
		"Request too large on tokens per min (TPM): Limit 8000, Requested 9100.":                  true,
		"Rate limit reached on tokens per min (TPM): Limit 8000, Used 7000, Requested 2000.":      false,
		"This would exceed the rate limit of 30,000 input tokens per minute. Reduce the prompt.":  false,
		"Request too large on output tokens per minute (OTPM): Limit 1000, Requested 2000. Wait.": false,
	} {
		if refusal(429, message).overflow() != want {
			t.Errorf("want %v: %s", want, message)
		}
	}
}

func TestWaitsInTheBody(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`{"details":[{"retryDelay": "2s"}]}`:        2 * time.Second,
		`{"raw":"{\"retryDelay\": \"7s\"}"}`:        7 * time.Second,
		`{"retry_after":3}`:                         3 * time.Second,
		"Please try again in 1.5s. Visit the page.": 1500 * time.Millisecond,
		"Please try again in 20ms.":                 20 * time.Millisecond,
		"Please try again in 1m30.5s.":              90500 * time.Millisecond,
		"Please retry after 6 seconds.":             6 * time.Second,
		"Please wait 2 minutes before retrying.":    2 * time.Minute,
		"Please try again later. Error 429.":        0,
	} {
		equal(t, parseFailure([]byte(body)).retryAfter, want)
	}
}

func TestWhatMayPassIsAskedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		api    string
		answer http.HandlerFunc
	}{
		"overloaded":     {"chat", streamOf(data(`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`))},
		"rate limit":     {"responses", streamOf(data(`{"type":"error","code":"rate_limit_exceeded","message":"Too many tokens"}`))},
		"failed":         {"responses", streamOf(data(`{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`))},
		"unparsed call":  {"chat", refuse(400, "tool_use_failed", "parameters for tool add did not match schema")},
		"unparsed, 200":  {"chat", streamOf(data(`{"error":{"message":"error parsing tool call: raw='{'"}}`))},
		"empty":          {"chat", streamOf(text(" \n"), finish("stop"), done)},
		"only reasoning": {"chat", streamOf(delta(`"reasoning":"hm"`), finish("length"), done)},
		"no output":      {"responses", respond(200, `{"output":[]}`)},
	} {
		t.Run(name, func(t *testing.T) {
			e := serve(t, Settings{API: c.api}, c.answer, okOnEitherAPI)
			equal(t, e.mustReply(loop.Request{}).Text, "ok")
			contains(t, e.said(trace.Retry), "retry 1 of 3")

			e = serve(t, Settings{API: c.api}, c.answer)
			e.mustFail(loop.Request{})
			equal(t, e.count(), 1+maxRetries)
		})
	}
}

func TestAnEmptyReplyNamesItsCause(t *testing.T) {
	for reason, want := range map[string]string{"stop": "empty", "length": "--max-tokens", "content_filter": "content filter"} {
		e := serve(t, Settings{}, streamOf(finish(reason), done))
		contains(t, e.mustFail(loop.Request{}), want)
		equal(t, e.count() == 1, reason == "content_filter")
	}
}

func TestACountThatStopsAtARoundNumber(t *testing.T) {
	var w truncationWatch
	equal(t, w.looksCut(11_000, 2048), true)
	equal(t, w.looksCut(22_000, 4095), true)
	equal(t, w.looksCut(60_000, 10_000), true)
	equal(t, w.looksCut(16_000, 4096), false)
	equal(t, w.looksCut(22_000, 4200), false)
	w = truncationWatch{lastSent: 15_000, lastRead: 4096}
	equal(t, w.looksCut(16_000, 4096), true)
}

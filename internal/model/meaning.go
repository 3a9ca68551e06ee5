package model

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Providers share no error codes, so what a failure means is read from its words. The patterns are for lower-case
// text, and are compiled when something has failed, not at start-up.
const (
	windowWords = `context.?(length|window|size|limit)|n_ctx|max_model_len|model.s (maximum )?context|上下文`
	inputWords  = `\b(prompts?|inputs?|messages?|conversation|history|context|tokens|payload|body)\b|` +
		`(token|prompt|input)s?.(limit|count|length|tokens|too)|request.(is |was )?(too|size|exceed)|输入`
	excessWords = `too.(long|large|big|many|much)|exceed|overflow|(longer|larger|greater|more) than (the|max|\d{3})|` +
		`max(imum)?\b[a-z ]{0,24}(length|size|tokens)|(reduce|shorten) (the|your)|range of input length|` +
		`[\d)] ?>=? ?[\dn]|must (be|have) (<|less than|at most) ?=? ?(\d{3}|max)|(over|beyond|above) the|` +
		`(not|n't) fit|limit (is|of|reached)|only \d+ tokens|is full|超长|过长|超过|超出`
	outputWords = `max_?(new_|completion_|output_?)?tokens|(output|completion) tokens?|maximum tokens you requested`
	// inputSizeWords show that an output limit is named only as part of a sum.
	inputSizeWords = `\b(inputs?|prompts?|messages)(\W+(tokens|length|is|has|contains|\d)|_tokens)|` +
		`(your|the|text) (input|prompt|messages)\b|message tokens|(prompt|input)\W* \+`
	// otherLimitWords name limits that a shorter chat would not meet.
	otherLimitWords = `description|\bname\b|\btools\b|schema|\bstop\b|temperature|metadata|\burl\b|input should|` +
		`time.?out|timed out|deadline|took too|retries|concurren|` + callIDWords
	callIDWords = `(call|use|tool)s?(\[\d+\]|\.\d+)?[ _.]?ids?\b`
	rateWords   = `rate.?limit|too.many.requests|throttl|quota|per.(min|hour|day)|\b[tr]p[md]\b|` +
		`please wait|限流|频率`
	// allowanceWords name what an account has used up.
	allowanceWords = `allowance|allotment|credit|balance|billing|spend|subscription|\bplan\b|\btrial\b|` +
		`usage.(limit|cap)|(month|week|dai|hour)ly|(this|per|the).(month|week)|today|额度|余额|配额|欠费|用量|套餐`
	overloadWords = `overload|capacity|unavailable|\bbusy\b|server.?error|server had an error|exhausted|high demand|` +
		`try again|slow.down|network_error|insufficient_system_resource|繁忙`
	badCallWords = `tool_use_failed|failed_generation|output_parse_failed|malformed.(function|tool).call|` +
		`(pars(e|ing)|generate) (the |a |valid )*(tool|function).call|failed to call a (function|tool)|` +
		`invalid sequence as part of tooluse|(model|generated) .{0,30}invalid (tool|function).call|` +
		`invalid_tool_generation|tool call validation failed`
)

func (f *failure) words() string {
	return strings.ToLower(fmt.Sprintf("%v %s %s", f.api.Code, f.api.Type, f.api.Message))
}

// matches reports whether the endpoint's words match all the patterns.
func (f *failure) matches(patterns ...string) bool {
	words := f.words()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(words) {
			return false
		}
	}
	return true
}

// number returns the number that follows label, or 0.
func (f *failure) number(label string) int {
	match := regexp.MustCompile(`\b` + label + `:? (\d[\d,]*)`).FindStringSubmatch(f.words())
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(match[1], ",", ""))
	return n
}

// overflow reports whether the request is too long, so that a shorter one may work.
func (f *failure) overflow() bool {
	status := f.api.HTTPStatusCode
	switch {
	case f.cause != nil || f.ours || f.badCall():
		return false
	case f.hasCode("1261") || f.hasCode("context_length_exceeded"): // the number is Zhipu's
		return true
	case status == http.StatusTooManyRequests:
		return f.overWholeQuota()
	case status == http.StatusRequestEntityTooLarge:
		return true
	case status == http.StatusUnauthorized || status == http.StatusPaymentRequired:
		return false
	case f.matches(rateWords):
		return f.overWholeQuota()
	case f.matches(`max_tokens must be at least 1, got -`): // vLLM gives the output what the prompt has left
		return true
	case f.matches(outputWords) && !f.matches(inputSizeWords):
		return false
	case f.matches(windowWords, excessWords):
		return true
	case status == http.StatusForbidden || f.matches(allowanceWords):
		return false
	}
	return f.matches(inputWords, excessWords) && !f.matches(otherLimitWords)
}

// overWholeQuota tells a request that no wait would make room for from one that found the quota spent.
func (f *failure) overWholeQuota() bool {
	if f.matches(`output tokens per`) {
		return false
	}
	limit := f.number("limit")
	requested := f.number("requested")
	if limit > 0 && requested > 0 {
		return requested > limit
	}
	return f.matches(`(request|prompt|input).(is )?too.(large|long)`)
}

// badCall reports whether the provider could not read the call that its model wrote.
func (f *failure) badCall() bool { return f.matches(badCallWords) }

// busy reports whether the endpoint is overloaded, or limits our rate.
func (f *failure) busy() bool {
	switch status := f.api.HTTPStatusCode; status {
	case 0: // inside a 200
		return !f.ours && f.matches(rateWords+"|"+overloadWords)
	case http.StatusTooManyRequests, http.StatusRequestTimeout:
		return true
	default:
		return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
}

// waitIn returns the longest wait that an error's body asks for, in a field or in words, or 0.
func waitIn(body string) time.Duration {
	const (
		lead = `(?:retry_?delay|retry.?after(?:_seconds)?|` +
			`(?:again|retry|retrying|resets?) (?:in|after)|wait(?: for)?)`
		amount = `(\d+(?:\.\d+)?) ?(milliseconds?|ms|minutes?|mins?|m|seconds?|secs?|s|hours?|h)?`
	)
	phrases := regexp.MustCompile(lead + `[\\":= ]+(?:about |~)?((?:` + amount + ` ?)+)`)
	amounts := regexp.MustCompile(amount)
	var longest time.Duration
	for _, phrase := range phrases.FindAllStringSubmatch(strings.ToLower(body), -1) {
		seconds := 0.0
		for _, part := range amounts.FindAllStringSubmatch(phrase[1], -1) {
			n, _ := strconv.ParseFloat(part[1], 64)
			seconds += n * unitOf(part[2]).Seconds()
		}
		longest = max(longest, waitOf(seconds))
	}
	return longest
}

func unitOf(word string) time.Duration {
	switch {
	case word == "ms" || strings.HasPrefix(word, "milli"):
		return time.Millisecond
	case strings.HasPrefix(word, "m"):
		return time.Minute
	case strings.HasPrefix(word, "h"):
		return time.Hour
	}
	return time.Second
}

// waitOf turns seconds into a duration, with a ceiling that keeps it from overflowing.
func waitOf(seconds float64) time.Duration {
	return time.Duration(min(seconds, 1e6) * float64(time.Second))
}

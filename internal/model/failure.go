package model

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
)

// A failure is a request that went wrong: in the network (cause), or in the endpoint's own words (api).
type failure struct {
	cause      error
	started    bool // the endpoint had taken the request
	ours       bool // the words are not the endpoint's, so they are not read for a meaning
	empty      bool // the reply had neither text nor calls
	api        openai.APIError
	hint       string
	tool       string // the one that a refused schema belongs to, if it is known
	retryAfter time.Duration
}

func newFailure(message, hint string) *failure {
	return &failure{api: openai.APIError{Message: message}, hint: hint}
}

func ownFailure(message, hint string) *failure {
	f := newFailure(message, hint)
	f.ours = true
	return f
}

func (f *failure) Error() string {
	switch {
	case f.cause != nil:
		return f.cause.Error()
	case f.api.HTTPStatusCode != 0:
		message := cmp.Or(f.api.Message, http.StatusText(f.api.HTTPStatusCode))
		return fmt.Sprintf("HTTP %d: %s", f.api.HTTPStatusCode, textutil.Brief(message, 600))
	}
	return textutil.Brief(f.api.Message, 600)
}

// failureFromResponse reads a response that is not a success.
func failureFromResponse(response *http.Response) *failure {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	f := parseFailure(body)
	f.api.HTTPStatusCode = response.StatusCode
	if target := response.Header.Get("Location"); target != "" {
		f.api.Message = "it redirects to " + target
	}
	f.retryAfter = max(f.retryAfter, parseRetryAfter(response.Header.Get("Retry-After")))
	if milliseconds, err := strconv.Atoi(response.Header.Get("Retry-After-Ms")); err == nil {
		f.retryAfter = max(f.retryAfter, waitOf(float64(milliseconds)/1000))
	}
	return f
}

// parseRetryAfter reads a number of seconds or a date.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil {
		return waitOf(seconds)
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

// parseFailure reads an error's body for its message, and for the wait that it asks for.
func parseFailure(body []byte) *failure {
	text := strings.TrimSpace(string(body[:min(len(body), maxErrorBody)]))
	f := findMessage(text)
	f.retryAfter = waitIn(text)
	return f
}

// findMessage reads an error of any shape: an object, a string, an array, text or a web page.
func findMessage(text string) *failure {
	if strings.HasPrefix(text, "<") {
		markup := regexp.MustCompile(`(?is)<(?:script|style)\b.*?</(?:script|style)>|<[^>]*>`)
		words := strings.Fields(html.UnescapeString(markup.ReplaceAllString(text, " ")))
		return newFailure("a web page: "+strings.Join(words, " "), "check the base URL; it often ends in /v1")
	}
	if !json.Valid([]byte(text)) {
		return newFailure(text, "")
	}
	v := gjson.Parse(text)
	for _, inner := range []string{"0", "error", "choices.0.error", "0"} {
		next := v.Get(inner)
		isListedText := v.IsArray() && next.Str != ""
		if v.Type == gjson.JSON && (next.Type == gjson.JSON || isListedText) {
			v = next
		}
	}
	if !v.IsObject() {
		return newFailure(v.String(), "")
	}
	var parts []string
	for _, path := range []string{"error", "message", "msg", "detail", "metadata.raw"} { // the last is OpenRouter's
		if part := v.Get(path); !part.IsBool() && part.String() != "" {
			parts = append(parts, part.String())
		}
	}
	message := cmp.Or(strings.Join(parts, ": "), v.Raw)
	f := &failure{api: openai.APIError{Code: v.Get("code").String(), Type: v.Get("type").Str, Message: message}}
	if code := v.Get("code").Int(); 400 <= code && code < 600 && code != http.StatusInternalServerError {
		f.api.HTTPStatusCode = int(code) // a gateway passes on the status that it got; 500 says nothing
	}
	return f
}

func (f *failure) mentions(phrases ...string) bool {
	text := f.words()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (f *failure) hasCode(code string) bool { return f.api.Code == code || f.api.Type == code }

func (f *failure) badRequest() bool {
	return f.api.HTTPStatusCode == http.StatusBadRequest || f.api.HTTPStatusCode == http.StatusUnprocessableEntity
}

// outOfCredit tells a 429 that waiting will not cure from one that it will.
func (f *failure) outOfCredit() bool {
	if f.api.HTTPStatusCode == http.StatusPaymentRequired || f.hasCode("1113") { // the code is Zhipu's
		return true
	}
	if f.mentions("credit balance is too low") { // Anthropic says so with a 400
		return true
	}
	// DashScope says insufficient_quota for throttling too, and then speaks of allocation or links to its token limits.
	throttled := f.mentions("allocated quota", "throttl", "token-limit", "rate limit")
	return f.mentions("insufficient_quota", "exceeded_current_quota", "insufficient balance") && !throttled
}

// retryable reports whether the same request may work in a moment.
func (f *failure) retryable() bool {
	if f.cause != nil {
		_, badCertificate := errors.AsType[*tls.CertificateVerificationError](f.cause)
		unreachable := badCertificate || cannotConnect(f.cause)
		return !f.started && !unreachable && !errors.Is(f.cause, http.ErrSchemeMismatch)
	}
	temporary := f.busy() || f.badCall() || f.empty
	return temporary && !f.outOfCredit() && !f.overflow() && f.retryAfter <= maxRetryAfter
}

func cannotConnect(err error) bool {
	netErr, ok := errors.AsType[*net.OpError](err)
	return ok && netErr.Op != "read" && netErr.Op != "write"
}

// safeURL returns the URL of path without the parts that may hold a secret.
func (c *connection) safeURL(path string) string {
	target := c.url(path)
	target.User = nil
	return target.String()
}

func (c *connection) describe(f *failure, path string) string {
	f.api.Message = c.secrets.Text(f.api.Message) // before it is shortened, which could leave half a key
	text := c.safeURL(path) + ": " + c.secrets.Text(f.Error())
	if f.tool != "" {
		text += " (the tool is " + f.tool + ")"
	}
	return text
}

// explain turns f, from a request to path, into the error that the user reads.
func (c *connection) explain(f *failure, path string) error {
	err := errors.New(c.describe(f, path))
	hint := f.hint
	switch {
	case f.overflow():
		err = fmt.Errorf("%w: %w", loop.ErrOverflow, err)
		hint = "send less at once, lower --tool-budget, or use a model with a larger window"
	case errors.Is(f.cause, errIdle):
		hint = "try again, or raise --idle-timeout"
	case fault.CertificateHint(f.cause) != "":
		hint = fault.CertificateHint(f.cause)
	case f.cause != nil && !f.started:
		hint = "check that the endpoint is running, and --base-url or OPENAI_BASE_URL"
	case f.outOfCredit():
		hint = "the account has no credit left; add some, or use another provider"
	case f.api.HTTPStatusCode == http.StatusUnauthorized || f.api.HTTPStatusCode == http.StatusForbidden:
		hint = "check the API key: OPENAI_API_KEY, or the variable of your --provider"
	case f.retryAfter > maxRetryAfter:
		hint = fmt.Sprintf("the endpoint asks for a wait of %s; try again then", f.retryAfter.Round(time.Second))
	case f.badCall():
		hint = "the model keeps writing calls that its provider cannot read; try again, or use another model"
	case f.tool != "":
		hint = "leave it out with --deny " + f.tool
	case f.mentions("v1/responses") && c.settings.API != fallbackAPI:
		hint = "use --api responses"
	case f.matches(noToolsWords):
		hint = "choose a model that supports tools, or leave out --tool-choice to chat without them"
	case f.api.HTTPStatusCode == http.StatusNotFound || f.api.HTTPStatusCode/100 == 3:
		hint = "check the model's name and the base URL, which often ends in /v1"
	case hint == "":
		hint = "try again, or run `agentchat doctor`"
	}
	return fault.WithHint(err, hint)
}

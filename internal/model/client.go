// Package model talks to endpoints, and is the only place that knows their quirks. Each API is a package that
// implements wire.API, and a line in apis.
//
// go-openai builds the request's head and URL, opens and reads the stream, and has the types of calls,
// content parts, Responses items and errors. It cannot carry the rest:
//
//   - Its client encodes the whole chat at every step, and refuses settings by the model's name, even for a local
//     "o3-local". So it is called with an empty request, and send puts in a body whose history was encoded once.
//   - Its types drop temperature 0, empty content and descriptions, "strict": false, reasoning and extra_content. They
//     fail on arguments sent as an object, content sent as a list and model lists of other shapes, which gjson reads.
//   - Its stream reader takes a cut stream or a web page for a normal end, and gives up after many keep-alives.
//     So eventReader tidies the stream first.
//   - Its error handling reads one shape of body, without a limit, and loses Retry-After. So we fill in the APIError.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// MaxTools is the most tools that every provider takes in one request.
const MaxTools = 128

// DefaultIdleTimeout leaves a local model time to read a long prompt before its first byte.
const DefaultIdleTimeout = 5 * time.Minute

const (
	maxRetries    = 3
	firstBackoff  = 500 * time.Millisecond
	maxRetryAfter = time.Minute
)

// Settings say which model to ask, and how. What is unset is not sent.
type Settings struct {
	BaseURL, Key, Model string
	API                 string // a name in apis; "" is chat, unless the endpoint asks for responses
	Provider            string // the preset's name, if one was used
	SpareHost           string // the host and port to try when nothing listens at the base URL's
	Headers             map[string]string
	Body                map[string]json.RawMessage // extra fields, which win over ours; null removes one
	Temperature         *float64
	MaxTokens           int
	ReasoningEffort     string
	Vision              bool
	TextCalls           bool // a reply that is wholly a call written as text becomes that call
	ToolsInPrompt       bool // tools are written into the prompt, and calls are read from the text
	IdleTimeout         time.Duration
	FetchKey            func(context.Context) (string, error) // in place of Key
}

// A Client is a loop.Model. It makes one request at a time.
type Client struct {
	conn    *connection
	window  windowProbe
	backoff time.Duration

	mu         sync.Mutex // is held for a whole request, and guards what follows
	encoder    encoder
	truncation truncationWatch
}

// New checks settings and returns a client. It sends nothing.
func New(settings Settings) (*Client, error) {
	base, err := parseBaseURL(settings.BaseURL)
	if err != nil {
		return nil, err
	}
	if err := settings.check(); err != nil {
		return nil, err
	}
	settings.MaxTokens = max(settings.MaxTokens, 0)
	settings.Key = strings.TrimSpace(settings.Key)
	settings.IdleTimeout = cmp.Or(settings.IdleTimeout, DefaultIdleTimeout)
	conn := newConnection(settings, base)
	c := &Client{conn: conn, window: windowProbe{conn: conn}, encoder: encoder{conn: conn}, backoff: firstBackoff}
	c.encoder.setWorkarounds(0)
	return c, nil
}

// Limited returns another client for the same model and key, whose replies have at most maxTokens unless that is 0.
func (c *Client) Limited(maxTokens int) (*Client, error) {
	settings := c.conn.settings
	settings.Model = c.Name()
	if maxTokens > 0 {
		settings.MaxTokens = min(maxTokens, cmp.Or(settings.MaxTokens, math.MaxInt))
	}
	limited, err := New(settings)
	if key := c.conn.fetchedKey.Load(); key != nil && err == nil { // fetching it again may prompt the user
		limited.conn.secrets.AddAnyKey(*key)
		limited.conn.fetchedKey.Store(key)
	}
	return limited, err
}

// parseBaseURL also takes the full URL of any API.
func parseBaseURL(text string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSpace(text))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		err := fmt.Errorf("the base URL %q is not an http or https URL", text)
		return nil, fault.Usage(err, "write it like http://localhost:11434/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	for _, api := range apis {
		if path, found := strings.CutSuffix(base.Path, api.Path()); found {
			base.Path = path
			break
		}
	}
	return base, nil
}

func (s Settings) check() error {
	if t := s.Temperature; t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		err := fmt.Errorf("the temperature %v is not a number", *t)
		return fault.Usage(err, "give --temperature a value such as 0.7")
	}
	for _, key := range []string{"messages", "input", "tools"} {
		if _, set := s.Body[key]; set {
			err := fmt.Errorf("the extra body field %q would replace the chat's own", key)
			return fault.Usage(err, "remove it from the settings")
		}
	}
	return checkAPI(s.API)
}

// Close drops the idle connections.
func (c *Client) Close() { c.conn.http.CloseIdleConnections() }

// Name returns the model's name, or "" while it is yet to be asked of the endpoint.
func (c *Client) Name() string { return c.conn.model() }

// Reply implements loop.Model. It retries temporary failures, and tries each workaround once.
func (c *Client) Reply(ctx context.Context, request loop.Request, events trace.Sink) (*loop.Message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(request.Tools) > MaxTools {
		err := fmt.Errorf("%d tools are more than the %d that a request takes", len(request.Tools), MaxTools)
		return nil, fault.WithHint(err, "--deny some of them")
	}
	if err := c.chooseModel(ctx, events); err != nil {
		return nil, err
	}
	proven := c.encoder.workarounds
	retries := 0
	for {
		if c.encoder.workarounds.has(noTools) && c.encoder.callStyle(request) == nativeCalls {
			request.Tools = nil
		}
		reply := newReplyBuilder(events)
		message, err := c.attempt(ctx, request, reply)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			c.announce(c.encoder.workarounds&^proven, events)
			return message, err
		}
		if !isBlank(reply.text.String()) { // the user has it, and another try would say it twice
			c.announce(c.encoder.workarounds&^proven, events)
			return nil, c.conn.explain(failed, c.encoder.api.Path())
		}
		failed.identifyTool(request.Tools, &c.encoder.cache.names)
		if c.tryWorkaround(failed, request, events) {
			continue
		}
		if !failed.retryable() || retries == maxRetries {
			err := c.conn.explain(failed, c.encoder.api.Path())
			if !failed.overflow() {
				c.encoder.setWorkarounds(proven) // they did not help, so they may have been wrong guesses
			}
			c.announce(c.encoder.workarounds&^proven, events)
			return nil, err
		}
		retries++
		if err := c.waitToRetry(ctx, failed, retries, events); err != nil {
			return nil, err
		}
	}
}

func (c *Client) describe(f *failure) string { return c.conn.describe(f, c.encoder.api.Path()) }

// waitToRetry announces a retry, counted from 1, and waits longer for each.
func (c *Client) waitToRetry(ctx context.Context, failed *failure, retry int, events trace.Sink) error {
	backoff := c.backoff << (retry - 1)
	jitter := rand.N(backoff/4 + 1)
	wait := max(failed.retryAfter, backoff+jitter)
	reason := c.describe(failed)
	events.Sayf(trace.Retry, "%s; retry %d of %d in %.1f s", reason, retry, maxRetries, wait.Seconds())
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) attempt(ctx context.Context, request loop.Request, reply *replyBuilder) (*loop.Message, error) {
	style := c.encoder.callStyle(request)
	if len(request.Tools) > 0 && (c.conn.settings.TextCalls || c.conn.settings.ToolsInPrompt) {
		reply.decodeCalls(request, style)
	}
	sent := request
	replySchema := ""
	if style != nativeCalls {
		sent = inPrompt(request, style)
	}
	if style == constrainedCalls {
		replySchema = request.Constraint.Schema
	}
	body, err := c.encoder.encode(sent, replySchema)
	if err != nil {
		return nil, err
	}
	if err := c.stream(ctx, body, reply); err != nil {
		return nil, err
	}
	message, err := reply.finish(request, &c.encoder.cache.names)
	if err != nil {
		return nil, err
	}
	hasExtra := func(call loop.Call) bool { return call.Extra != nil }
	if message.Extra != nil || slices.ContainsFunc(message.Calls, hasExtra) {
		message.Source = c.encoder.source
	}
	c.truncation.check(sent, message.Usage, reply.events)
	return message, nil
}

// TellsWindow reports whether Window is worth calling. It may become true with the first reply.
func (c *Client) TellsWindow() bool { return c.window.api() != nil }

// Window asks how many tokens the model's context holds. It may be called during a reply.
// It returns 0 if the endpoint does not say, as when the model is not loaded yet.
func (c *Client) Window(ctx context.Context) int {
	api := c.window.api()
	if api == nil {
		return 0
	}
	return c.window.ask(ctx, api)
}

package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const (
	connectTimeout = 15 * time.Second
	maxRedirects   = 5
	maxErrorBody   = 64 << 10
	// usageWait is how long a finished reply waits for the token counts that may follow it.
	usageWait = 5 * time.Second
	// drainWait is how long the end of a finished stream is waited for, to use the connection again.
	drainWait = 200 * time.Millisecond
)

var errIdle = errors.New("the stream was idle")

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout,
			ForceAttemptHTTP2:   true,
			IdleConnTimeout:     90 * time.Second,
			WriteBufferSize:     64 << 10,
		},
		// The key and the chat go only to the host that the user named.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			first := via[0]
			sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
			if len(via) > maxRedirects || next.Method != first.Method || !sameOrigin {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// doer lets a function stand in for the library's HTTP client.
type doer func(*http.Request) (*http.Response, error)

func (d doer) Do(request *http.Request) (*http.Response, error) { return d(request) }

// send makes request, with the base URL's query and then query, our headers and body.
// Any answer but a success is a *failure.
func (c *Client) send(request *http.Request, query string, body *requestBody) (*http.Response, error) {
	request.URL.RawQuery = strings.Trim(c.base.RawQuery+"&"+query, "&")
	request.Header.Set("User-Agent", "agentchat")
	// llama.cpp may close a connection just as it is used again. This header is not sent;
	// it lets net/http try such a request again on a new connection, at once.
	request.Header["Idempotency-Key"] = nil
	for name, value := range c.settings.Headers {
		request.Header.Set(name, value)
	}
	if body != nil {
		request.Body = body.open()
		request.ContentLength = int64(body.size())
		request.GetBody = func() (io.ReadCloser, error) { return body.open(), nil }
	}
	response, err := c.http.Do(request)
	if cannotConnect(err) && c.settings.SpareHost != "" && !c.onSpare.Load() {
		response, err = c.sendToSpare(request, body, err)
	}
	if err != nil {
		return nil, &failure{cause: errors.Unwrap(err)} // the wrapper would show the query
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, failureFromResponse(response)
	}
	return response, nil
}

// sendToSpare repeats request at the spare host, and stays there if it answers. If not, the first error stands.
func (c *Client) sendToSpare(request *http.Request, body *requestBody, first error) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Host = c.settings.SpareHost
	request.Host = ""
	if body != nil {
		request.Body = body.open()
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, first
	}
	c.onSpare.Store(true)
	return response, nil
}

// url returns the URL of path, without the query, which the library would put before the path.
func (c *Client) url(path string) *url.URL {
	host := c.base.Host
	if c.onSpare.Load() {
		host = c.settings.SpareHost
	}
	return &url.URL{Scheme: c.base.Scheme, User: c.base.User, Host: host, Path: c.base.Path + path}
}

// A watchdog ends a request that keeps us waiting. Time spent between reads, as on a paused pager, does not count.
type watchdog struct {
	body        io.ReadCloser
	timer       *time.Timer
	limit       time.Duration
	hasDeadline bool
}

func (w *watchdog) Read(p []byte) (int, error) {
	if !w.hasDeadline {
		w.timer.Reset(w.limit)
		defer w.timer.Stop()
	}
	return w.body.Read(p)
}

func (w *watchdog) Close() error { return w.body.Close() }

// setDeadline allows only wait more, however many keep-alives come.
func (w *watchdog) setDeadline(wait time.Duration) {
	w.hasDeadline = true
	w.timer.Reset(min(wait, w.limit))
}

// stream sends body and feeds what comes back to reply.
func (c *Client) stream(ctx context.Context, body *requestBody, reply *replyBuilder) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := c.settings.IdleTimeout
	watch := &watchdog{limit: limit, timer: time.AfterFunc(limit, func() { cancel(errIdle) })}
	defer watch.timer.Stop()

	err := c.receive(ctx, body, reply, watch)
	failed, ok := errors.AsType[*failure](err)
	if ok && failed.cause != nil && errors.Is(context.Cause(ctx), errIdle) {
		return &failure{cause: fmt.Errorf("%w for %s", errIdle, limit), started: true}
	}
	return err
}

func (c *Client) receive(ctx context.Context, body *requestBody, reply *replyBuilder, watch *watchdog) error {
	events := newEventReader(watch)
	config := openai.DefaultConfig(c.settings.Key)
	config.BaseURL = c.url("").String()
	config.HTTPClient = doer(func(request *http.Request) (*http.Response, error) {
		response, err := c.sendWithKey(request, body)
		if err == nil {
			c.recogniseHeader(response.Header)
			watch.body = response.Body
			response.Body = events
		}
		return response, err
	})
	stream, err := c.dialect.open(ctx, openai.NewClientWithConfig(config))
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		chunk, err := stream.RecvRaw()
		if err == nil {
			c.recogniseChunk(chunk)
			err = c.dialect.read(chunk, reply)
		}
		failed, isFailure := errors.AsType[*failure](err)
		switch {
		case err == nil:
		case isFailure:
			return failed
		case events.done || reply.ended:
			watch.setDeadline(drainWait)
			_, _ = io.Copy(io.Discard, watch)
			return nil
		case errors.Is(err, io.EOF):
			return &failure{cause: errors.New("the stream ended before the reply was complete"), started: true}
		default:
			return &failure{cause: fmt.Errorf("the stream broke: %w", err), started: true}
		}
		if reply.ended {
			watch.setDeadline(usageWait)
		}
	}
}

package model

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"agentchat/internal/base/redact"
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

// A connection reaches one model at one endpoint, and puts its failures into words. It is safe for concurrent use.
type connection struct {
	settings   Settings
	base       *url.URL
	http       *http.Client
	authorize  func(header http.Header, key string)
	secrets    redact.Redactor
	name       atomic.Value // the model's
	onSpare    atomic.Bool  // the spare host has answered
	fetchedKey atomic.Pointer[string]
}

func newConnection(settings Settings, base *url.URL) *connection {
	c := &connection{settings: settings, base: base, http: newHTTPClient()}
	c.authorize = apis[cmp.Or(settings.API, defaultAPI)].Authorize
	c.name.Store(settings.Model)
	c.secrets.AddAnyKey(settings.Key)
	c.secrets.Add(redact.LogMark, redact.URLSecrets(settings.BaseURL)...)
	return c
}

func (c *connection) model() string { return c.name.Load().(string) }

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

// send makes request, with the base URL's query and then query, our headers and body.
// Any answer but a success is a *failure.
func (c *connection) send(request *http.Request, query string, body *requestBody) (*http.Response, error) {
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
func (c *connection) sendToSpare(request *http.Request, body *requestBody, first error) (*http.Response, error) {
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
func (c *connection) url(path string) *url.URL {
	host := c.base.Host
	if c.onSpare.Load() {
		host = c.settings.SpareHost
	}
	return &url.URL{Scheme: c.base.Scheme, User: c.base.User, Host: host, Path: c.base.Path + path}
}

// isProvider reports whether the endpoint is the named provider's, by its preset or its host.
func (c *connection) isProvider(name string) bool {
	return c.settings.Provider == name || strings.Contains(c.base.Hostname(), name)
}

// dropsReferences reports whether the endpoint is Ollama, which ignores parts of a schema without refusing them.
func (c *connection) dropsReferences() bool {
	return c.isProvider("ollama") || c.base.Port() == "11434"
}

// isNearby reports whether the endpoint is on this machine or a private network.
func (c *connection) isNearby() bool {
	host := c.base.Hostname()
	address, err := netip.ParseAddr(host)
	if err != nil {
		return host == "localhost" || host == "host.docker.internal" || strings.HasSuffix(host, ".local")
	}
	return address.IsLoopback() || address.IsPrivate()
}

package mcpbridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
)

const maxErrorBody = 64 << 10

// errSessionExpired says that the server no longer knows our session, so it did not act on the request.
var errSessionExpired = errors.New("the server has forgotten the session")

func isSessionExpired(err error) bool {
	return errors.Is(err, errSessionExpired) || errors.Is(err, transport.ErrSessionTerminated)
}

// connectRemote tries Streamable HTTP, and then the older transport.
func (d *dialer) connectRemote(ctx context.Context) (*conn, error) {
	s := d.server
	c, err := d.handshake(ctx, protocolMode{legacy: s.Spec.SSE, sse: s.Spec.SSE})
	if _, older := errors.AsType[mcp.UnsupportedProtocolVersionError](err); older && !s.Spec.SSE {
		c, err = d.handshake(ctx, protocolMode{legacy: true}) // it answered the probe with a list of older revisions
	}
	if !errors.Is(err, transport.ErrLegacySSEServer) {
		return c, err
	}
	return d.fallBackToSSE(ctx, c)
}

// fallBackToSSE tries the older transport, after the server has turned the failed conn away.
func (d *dialer) fallBackToSSE(ctx context.Context, failed *conn) (*conn, error) {
	refusal := failed.refusal.Load()
	c, err := d.handshake(ctx, protocolMode{legacy: true, sse: true})
	if err != nil && fault.Hint(err) == "" && refusal != nil {
		err = fault.WithHint(fmt.Errorf("it speaks neither Streamable HTTP (%w) nor SSE (%w)", *refusal, err),
			"check the URL's path, which often ends in /mcp or /sse")
	}
	return c, err
}

// dialRemote returns Streamable HTTP, or the older transport if sse is set.
func (c *conn) dialRemote(sse bool) (transport.Interface, error) {
	address := c.server.Spec.URL
	origin, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	c.pool = newPool()
	wire := &remote{conn: c, origin: origin}
	if sse {
		return c.dialSSE(wire)
	}
	//nolint:staticcheck // the older revisions need the listening; behind the interceptor it does not force them
	return transport.NewStreamableHTTP(address,
		transport.WithHTTPBasicClient(&http.Client{Transport: wire}),
		transport.WithHTTPMaxMessageBytes(maxMessage),
		transport.WithContinuousListening(),
		transport.WithContinuousListeningBackoff(time.Second, time.Minute),
		transport.WithHTTPLogger(silentLogger()))
}

func newPool() *http.Transport {
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 16
	return pool
}

// remote is where the true status of each HTTP exchange is seen; the library blurs several into one error.
type remote struct {
	conn   *conn
	origin *url.URL
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != r.origin.Scheme || !strings.EqualFold(request.URL.Host, r.origin.Host) {
		return nil, fault.WithHint(fmt.Errorf("it redirects to %s://%s", request.URL.Scheme, request.URL.Host),
			"give that address instead, if you trust it with the same headers")
	}
	ctx := request.Context()
	if carriesAnswer(request) {
		// The library would give the user only 30 s to answer, and cancel this request when the call ends.
		// Cancelled just as its empty reply arrives, it closes a connection that another call has taken over.
		ctx = r.conn.life
	}
	request = request.Clone(ctx)
	for name, value := range r.conn.server.Spec.Headers {
		request.Header.Set(name, value)
	}
	send := r.sendWithToken
	ownKey := request.Header.Get("Authorization") != ""
	if ownKey {
		send = r.send
	}
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		return r.refused(request, response, ownKey)
	}
	if err := r.conn.server.tap.inspectBody(response); err != nil {
		return nil, err
	}
	return response, nil
}

// carriesAnswer reports whether request posts our answer to a server's question.
func carriesAnswer(request *http.Request) bool {
	if request.Method != http.MethodPost || request.GetBody == nil {
		return false
	}
	body, err := request.GetBody()
	if err != nil {
		return false
	}
	message, err := io.ReadAll(body)
	return err == nil && !gjson.GetBytes(message, "method").Exists()
}

func (r *remote) send(request *http.Request) (*http.Response, error) {
	response, err := r.conn.pool.RoundTrip(request)
	r.conn.server.tap.logExchange("http", request, response, err)
	if err != nil {
		hint := cmp.Or(fault.CertificateHint(err), "check the URL, and that the server is running")
		return nil, fault.WithHint(err, hint)
	}
	return response, nil
}

// sendWithToken adds the stored token, if there is one. If the server rejects it, a renewed one gets one try.
func (r *remote) sendWithToken(request *http.Request) (*http.Response, error) {
	s := r.conn.server
	token, err := s.login.Token(request.Context(), "")
	if err != nil {
		return nil, err
	}
	if token == "" {
		return r.send(request)
	}
	again := request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := r.send(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	renewed, err := s.login.Token(request.Context(), token)
	if err == nil && renewed == "" {
		return response, nil
	}
	_ = response.Body.Close()
	if err == nil && again.GetBody != nil {
		again.Body, err = again.GetBody()
	}
	if err != nil {
		return nil, err
	}
	again.Header.Set("Authorization", "Bearer "+renewed)
	return r.send(again)
}

// A rejection says that the server turned a request away without acting on it.
type rejection struct{ error }

// refused turns the statuses that mean something to us into errors, and leaves the rest to the library.
func (r *remote) refused(request *http.Request, response *http.Response, ownKey bool) (*http.Response, error) {
	s := r.conn.server
	read, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	_ = response.Body.Close()
	body := s.urlSecrets.Text(s.secrets.Text(string(read))) // a web server's 404 quotes the path
	s.tap.logReceived([]byte(body))
	response.Body = io.NopCloser(strings.NewReader(body))
	refusal := errors.New(strings.TrimSpace("HTTP " + textutil.Brief(response.Status+" "+body, 300)))
	r.conn.refusal.Store(&refusal)
	status := response.StatusCode
	posted := request.Method == http.MethodPost
	resumed := request.Header.Get("Last-Event-ID") != "" // the call behind it was taken, so it must not be sent again
	blamesSession := status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(read), []byte("session"))
	if !ownKey && !resumed {
		if err := s.login.Challenged(response, refusal); err != nil {
			return nil, err
		}
	}
	switch {
	case resumed:
		return nil, refusal
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fault.WithHint(rejection{refusal}, "check its headers, and that your account may use it")
	case status == http.StatusTooManyRequests:
		return nil, fault.WithHint(rejection{refusal}, "wait, and try again")
	case posted && r.conn.inSession.Load() && (status == http.StatusNotFound || blamesSession):
		return nil, errSessionExpired
	case !gjson.Get(body, "error.code").Exists():
		if status >= http.StatusInternalServerError {
			return nil, fault.WithHint(refusal, "the fault is the server's; try again later")
		}
	case status == http.StatusNotFound && posted:
		// An unknown method, which the library would take for a lost session.
		response.StatusCode = http.StatusBadRequest
	}
	return response, nil
}

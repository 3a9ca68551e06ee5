package mcpbridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// legacySSE is the transport of 2024-11-05. The library's drops what a server asks of us,
// pings included, so the stream is also read here for those.
type legacySSE struct {
	*transport.SSE
	conn   *conn
	next   http.RoundTripper
	handle atomic.Pointer[transport.RequestHandler]
	line   []byte // the part of a line that has come so far
}

func (c *conn) dialSSE(next http.RoundTripper) (_ transport.Interface, err error) {
	s := &legacySSE{conn: c, next: next}
	// The library's own limits on time are set out of reach, since each request brings ours.
	s.SSE, err = transport.NewSSE(c.server.Spec.URL,
		transport.WithHTTPClient(&http.Client{Transport: s}),
		transport.WithSSELogger(silentLogger()),
		transport.WithMaxMessageBytes(maxMessage),
		transport.WithResponseTimeout(24*time.Hour))
	if err != nil {
		return nil, err
	}
	s.SetConnectionLostHandler(func(err error) {
		c.fail(fmt.Errorf("the connection was lost: %w", unwrapTransport(err)))
	})
	return s, nil
}

func (s *legacySSE) SetRequestHandler(handle transport.RequestHandler) { s.handle.Store(&handle) }

func (s *legacySSE) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil && request.Method == http.MethodGet && response.StatusCode == http.StatusOK {
		response.Body = readCloser{io.TeeReader(response.Body, s), response.Body}
	}
	return response, err
}

// Write takes a copy of the stream. The library stops reading at a line over the limit.
func (s *legacySSE) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part...)
		if !bytes.HasSuffix(part, []byte("\n")) {
			break
		}
		if request, ok := parseRequestLine(s.line); ok {
			go s.answer(request)
		}
		s.line = nil
	}
	return len(p), nil
}

// parseRequestLine reports whether a line of the stream holds a request from the server.
func parseRequestLine(line []byte) (request transport.JSONRPCRequest, ok bool) {
	data, isData := bytes.CutPrefix(line, []byte("data:"))
	if !isData || !gjson.GetBytes(data, "method").Exists() {
		return request, false
	}
	err := json.Unmarshal(data, &request)
	return request, err == nil && !request.ID.IsNil()
}

// answer reports no failure: it shows in the call that the server was serving.
func (s *legacySSE) answer(request transport.JSONRPCRequest) {
	handle := s.handle.Load()
	endpoint := s.GetEndpoint()
	if handle == nil || endpoint == nil {
		return
	}
	reply, _ := (*handle)(s.conn.life, request) // the interceptor makes a reply of any error
	body := bytes.NewReader(rawjson.Encode(reply))
	post, err := http.NewRequestWithContext(s.conn.life, http.MethodPost, endpoint.String(), body)
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	if response, err := (&http.Client{Transport: s.next}).Do(post); err == nil {
		_ = response.Body.Close()
	}
}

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

	"agentchat/internal/rawjson"
)

// olderSSE is the transport of 2024-11-05. The library's drops what a server asks of us,
// pings included, so the stream is also read here for those.
type olderSSE struct {
	*transport.SSE
	conn   *conn
	next   http.RoundTripper
	handle atomic.Pointer[transport.RequestHandler]
	line   []byte // the part of a line that has come so far
}

func (c *conn) dialSSE(next http.RoundTripper) (_ transport.Interface, err error) {
	s := &olderSSE{conn: c, next: next}
	// The library's own limits on time are set out of reach, since each request brings ours.
	s.SSE, err = transport.NewSSE(c.server.Spec.URL, transport.WithHTTPClient(&http.Client{Transport: s}), transport.WithSSELogger(quiet()),
		transport.WithMaxMessageBytes(maxMessage), transport.WithResponseTimeout(24*time.Hour))
	if err != nil {
		return nil, err
	}
	s.SetConnectionLostHandler(func(err error) { c.die(fmt.Errorf("the connection was lost: %w", plain(err))) })
	return s, nil
}

func (s *olderSSE) SetRequestHandler(handle transport.RequestHandler) { s.handle.Store(&handle) }

func (s *olderSSE) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	if err == nil && request.Method == http.MethodGet && response.StatusCode == http.StatusOK {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(response.Body, s), response.Body}
	}
	return response, err
}

// Write takes a copy of the stream. The library stops reading at a line over the limit.
func (s *olderSSE) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		s.line = append(s.line, part...)
		if !bytes.HasSuffix(part, []byte("\n")) {
			break
		}
		var request transport.JSONRPCRequest
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok && gjson.GetBytes(data, "method").Exists() && json.Unmarshal(data, &request) == nil && !request.ID.IsNil() {
			go s.answer(request)
		}
		s.line = nil
	}
	return len(p), nil
}

// answer reports no failure: it shows in the call that the server was serving.
func (s *olderSSE) answer(request transport.JSONRPCRequest) {
	handle := s.handle.Load()
	endpoint := s.GetEndpoint()
	if handle == nil || endpoint == nil {
		return
	}
	reply, _ := (*handle)(s.conn.life, request) // the tap makes a reply of any error
	post, err := http.NewRequestWithContext(s.conn.life, http.MethodPost, endpoint.String(), bytes.NewReader(rawjson.Encode(reply)))
	if err != nil {
		return
	}
	post.Header.Set("Content-Type", "application/json")
	if response, err := (&http.Client{Transport: s.next}).Do(post); err == nil {
		_ = response.Body.Close()
	}
}

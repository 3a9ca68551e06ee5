package mcpserve

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/base/fault"
)

type site struct {
	*testing.T
	*fixture
	url  string
	stop func()
}

func serveHTTP(t *testing.T, token string) site {
	endpoint, err := Listen("0", token)
	if err != nil || !strings.HasPrefix(endpoint.URL(), "http://127.0.0.1:") {
		t.Fatal(endpoint, err)
	}
	f, done := newFixture(), make(chan error)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { done <- f.ServeOn(ctx, endpoint) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return site{t, f, endpoint.URL(), stop}
}

func (s site) post(body string, headers ...string) (int, *bufio.Reader) {
	r, _ := http.NewRequestWithContext(s.Context(), http.MethodPost, s.url, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = response.Body.Close() })
	if id := response.Header.Get("Mcp-Session-Id"); id != "" {
		s.Errorf("it keeps a session: %s", id)
	}
	return response.StatusCode, bufio.NewReader(response.Body)
}

func (s site) expect(status int, want, body string, headers ...string) {
	s.Helper()
	got, answer := s.post(body, headers...)
	if text, _ := io.ReadAll(answer); got != status || !strings.Contains(string(text), want) {
		s.Errorf("%.80s %v: %d %s", body, headers, got, text)
	}
}

const newest = "Mcp-Protocol-Version: 2026-07-28"

func TestHTTPServesOldAndNewRevisions(t *testing.T) {
	s := serveHTTP(t, "")
	const call, echoed = `"name":"echo","arguments":{"n":9007199254740993}`, `"structuredContent":{"n":9007199254740993}`
	s.expect(200, `"resources":{}`, request(1, "initialize", `"protocolVersion":"2025-03-26"`))
	s.expect(200, echoed, request(1, "tools/call", call))
	s.expect(200, echoed, request(1, "tools/call", call+","+modern), newest, "Mcp-Method: tools/call", "Mcp-Name: echo")
	s.expect(200, "needs stdio", request(1, "resources/subscribe", `"uri":"note://n"`))
	s.expect(404, "-32601", request(1, "resources/subscribe", `"uri":"note://n",`+modern), newest, "Mcp-Method: resources/subscribe", "Mcp-Name: note://n")
	s.expect(413, "16 MiB", request(1, "ping", `"x":"`+strings.Repeat("x", maxMessage)+`"`))
}

func TestHTTPRefusesForeignPages(t *testing.T) {
	s, ping := serveHTTP(t, ""), request(1, "ping", "")
	for _, header := range []string{"Origin: https://other.example", "Origin: null", "Origin: http://localhost.other.example", "Host: other.example"} {
		s.expect(403, "", ping, header)
	}
	for _, header := range []string{"Origin: http://localhost:6274", "Origin: http://[::1]"} {
		s.expect(200, "result", ping, header)
	}
}

func TestHTTPToken(t *testing.T) {
	s, ping := serveHTTP(t, "sesame"), request(1, "ping", "")
	for _, header := range []string{"X: y", "Authorization: Bearer", "Authorization: Bearer sesam", "Authorization: Basic sesame"} {
		s.expect(401, "Bearer TOKEN", ping, header)
	}
	s.expect(200, "result", ping, "Authorization: bearer sesame", "Host: proxy.example")
	s.expect(403, "", ping, "Authorization: Bearer sesame", "Origin: https://other.example")
}

func TestListenRefuses(t *testing.T) {
	for address, want := range map[string]string{"0.0.0.0:0": "token", "[::]:0": "token", "99999": "not an address", "127.0.0.1": "not an address", ":": "no port"} {
		if _, err := Listen(address, ""); !fault.IsUsage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestAnHTTPSubscriptionLastsUntilTheServerStops(t *testing.T) {
	s := serveHTTP(t, "")
	_, events := s.post(request(1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["note://n"]},`+modern), newest, "Mcp-Method: subscriptions/listen")
	next := func(want string) {
		t.Helper()
		for {
			line, err := events.ReadString('\n')
			if err != nil || strings.HasPrefix(line, "data:") {
				if !strings.Contains(line, want) {
					t.Fatalf("want %s, got %s, %v", want, line, err)
				}
				return
			}
		}
	}
	next("acknowledged")
	s.expect(202, "", cancelFirst) // from another client, whose ids also begin at 1
	s.edition.Add(1)
	next("resources/updated")
	s.stop()
	next(`"result"`)
}

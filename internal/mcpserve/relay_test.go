package mcpserve

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A stalling backend answers tools/call only by reporting that it was cancelled.
type stalling struct {
	began, cancelled, closed chan struct{}
	stamp                    atomic.Int64
}

func newStalling() (*stalling, *Relay) {
	b := &stalling{began: make(chan struct{}, 9), cancelled: make(chan struct{}, 9), closed: make(chan struct{}, 9)}
	return b, &Relay{Self: "self", Open: func() Backend { return b }}
}

func (b *stalling) Answer(ctx context.Context, _ string, _ gjson.Result) (json.RawMessage, error) {
	b.began <- struct{}{}
	<-ctx.Done()
	b.cancelled <- struct{}{}
	return nil, ctx.Err()
}

func (b *stalling) Stamp(_ context.Context, topic string) string {
	if topic != "tools/list" {
		return ""
	}
	return fmt.Sprint(min(b.stamp.Add(1), 2)) // it changes once
}
func (b *stalling) Instructions(context.Context) string                 { return "" }
func (b *stalling) Extensions(context.Context) rawjson.Object           { return nil }
func (b *stalling) InputSchema(context.Context, string) json.RawMessage { return nil }
func (b *stalling) Close()                                              { b.closed <- struct{}{} }

const (
	relayHello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-03-26"}}`
	relayCall  = `{"jsonrpc":"2.0","id":2,"method":"tools/call"}`
)

func TestRelayOnStdio(t *testing.T) {
	backend, relay := newStalling()
	in, toRelay := io.Pipe()
	fromRelay, out := io.Pipe()
	go func() { _ = relay.Serve(t.Context(), in, out) }()
	lines := bufio.NewScanner(fromRelay)
	for _, step := range [][2]string{
		{relayHello, `"protocolVersion":"2025-03-26"`},
		{"", "notifications/tools/list_changed"},
		{"{", "-32700"},
		{relayCall + "\n" + `[{"jsonrpc":"2.0","id":3,"method":"ping"}]`, `[{"jsonrpc":"2.0","id":3,"result":{}}]`},
		{`{"jsonrpc":"2.0","id":4,"method":"initialize","params":{"clientInfo":{"version":"self"}}}`, "gateway itself"},
	} {
		fmt.Fprintln(toRelay, step[0])
		if !lines.Scan() || !strings.Contains(lines.Text(), step[1]) {
			t.Fatalf("%s: got %s, want %s", step[0], lines.Text(), step[1])
		}
	}
	fmt.Fprintln(toRelay, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	<-backend.cancelled
	toRelay.Close()
	<-backend.closed
}

func TestRelaySessionsAreLimitedAndExpire(t *testing.T) {
	backend, relay := newStalling()
	all := &sessions{relay: relay, endpoint: &Endpoint{}, life: t.Context(), limit: 1, idle: time.Hour}
	web := httptest.NewServer(all)
	defer web.Close()
	post := func(ctx context.Context, session, body string) (status int, id string) {
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, web.URL, strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Mcp-Session-Id", session)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, ""
		}
		defer response.Body.Close()
		return response.StatusCode, response.Header.Get("Mcp-Session-Id")
	}
	_, session := post(t.Context(), "", relayHello)
	if status, _ := post(t.Context(), "", relayHello); status != http.StatusServiceUnavailable {
		t.Errorf("a session past the limit got %d", status)
	}
	ctx, hangUp := context.WithCancel(t.Context())
	go post(ctx, session, relayCall)
	<-backend.began
	all.mu.Lock()
	all.idle = time.Millisecond
	all.mu.Unlock()
	hangUp()
	<-backend.cancelled
	<-backend.closed
	if status, _ := post(t.Context(), session, relayCall); status != http.StatusNotFound {
		t.Errorf("an expired session got %d", status)
	}
}

func TestRelayRefusesABatchOfTheStatelessRevision(t *testing.T) {
	_, relay := newStalling()
	all := &sessions{relay: relay, endpoint: &Endpoint{}, life: t.Context(), limit: 1, idle: time.Hour}
	request := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/mcp", strings.NewReader("["+relayCall+"]"))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Mcp-Protocol-Version", "2026-07-28")
	response := httptest.NewRecorder()
	all.ServeHTTP(response, request)
	if response.Code != http.StatusBadRequest || !strings.Contains(response.Body.String(), "has batches") {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}

// An asking backend asks two questions in turn.
type asking struct{ *stalling }

func (asking) Answer(ctx context.Context, _ string, _ gjson.Result) (json.RawMessage, error) {
	_, _ = ExchangeOf(ctx).Ask(ctx, "elicitation/create", json.RawMessage("{}"))
	_, err := ExchangeOf(ctx).Ask(ctx, "elicitation/create", json.RawMessage("{}"))
	return nil, err
}

func TestCancellingACallWithdrawsOnlyItsOpenQuestion(t *testing.T) {
	backend, relay := newStalling()
	relay.Open = func() Backend { return asking{backend} }
	c := relay.newClient(t.Context())
	defer c.close()
	receive := func(line string) job { return c.receive(t.Context(), t.Context(), []byte(line)) }
	var asked, withdrawn []string
	receive(relayCall)(func(sent any) {
		message := sent.(*envelope)
		if message.Method == "notifications/cancelled" {
			withdrawn = append(withdrawn, fmt.Sprintf("%q", message.Params.(map[string]any)["requestId"]))
			return
		}
		asked = append(asked, string(message.ID))
		if len(asked) == 1 {
			receive(`{"jsonrpc":"2.0","id":` + asked[0] + `,"result":{}}`)
			return
		}
		receive(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	})
	if len(withdrawn) != 1 || withdrawn[0] != asked[1] {
		t.Errorf("asked %v, and withdrew %v", asked, withdrawn)
	}
}

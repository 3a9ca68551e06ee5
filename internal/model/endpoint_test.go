package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/coach"
	"agentchat/internal/base/fault"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// An endpoint gives its answers in order, and the last again when they run out. Its client is what is tested.
type endpoint struct {
	*httptest.Server
	t      *testing.T
	client *Client
	events []trace.Event

	mu          sync.Mutex
	requests    []*http.Request
	bodies      []string
	connections int
}

func serve(t *testing.T, settings Settings, answers ...http.HandlerFunc) *endpoint {
	t.Helper()
	e := &endpoint{t: t}
	e.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !json.Valid(body) {
			t.Errorf("the request is not JSON: %s", body)
		}
		e.mu.Lock()
		answer := answers[min(len(e.requests), len(answers)-1)]
		e.requests, e.bodies = append(e.requests, r), append(e.bodies, string(body))
		e.mu.Unlock()
		answer(w, r)
	}))
	e.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if state == http.StateNew {
			e.connections++
		}
	}
	e.Start()
	t.Cleanup(e.Close)
	settings.BaseURL, settings.Model = e.URL+settings.BaseURL, cmp.Or(settings.Model, "small")
	e.client = mustNew(t, settings)
	return e
}

func mustNew(t testing.TB, settings Settings) *Client {
	t.Helper()
	client, err := New(settings)
	if err != nil {
		t.Fatal(err)
	}
	client.backoff = time.Millisecond
	t.Cleanup(client.Close)
	return client
}

func (e *endpoint) reply(request loop.Request) (*loop.Message, error) {
	if request.Messages == nil {
		request.Messages = []*loop.Message{user("go")}
	}
	request = coach.Coach{Constrained: e.client.conn.settings.ToolsInPrompt}.Guide(request)
	return e.client.Reply(e.t.Context(), request, func(event trace.Event) { e.events = append(e.events, event) })
}

func (e *endpoint) mustReply(request loop.Request) *loop.Message {
	e.t.Helper()
	message, err := e.reply(request)
	if err != nil {
		e.t.Fatal(err)
	}
	return message
}

// mustFail returns the error and its hint.
func (e *endpoint) mustFail(request loop.Request) string {
	e.t.Helper()
	message, err := e.reply(request)
	if err == nil || message != nil {
		e.t.Fatalf("got %+v, %v; want only an error", message, err)
	}
	return fault.Explain(err)
}

func (e *endpoint) count() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.requests)
}

// sent returns the JSON at a gjson path in the latest request.
func (e *endpoint) sent(path string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return gjson.Get(e.bodies[len(e.bodies)-1], path).Raw
}

// said joins the text of the events of one kind.
func (e *endpoint) said(kind trace.Kind) (text string) {
	for _, event := range e.events {
		if event.Type == kind {
			text += event.Text + event.Hint
		}
	}
	return text
}

func respond(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func refuse(status int, code, message string, header ...string) http.HandlerFunc {
	return respond(status, fmt.Sprintf(`{"error":{"code":%s,"message":%s}}`, quote(code), quote(message)), header...)
}

func streamOf(events ...string) http.HandlerFunc {
	return respond(http.StatusOK, strings.Join(events, ""))
}

// stall sends events and then nothing more.
func stall(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if events != nil {
			streamOf(events...)(w, r)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

const chatPath, responsesPath = "/chat/completions", "/responses"

var quote = wire.Quote

const done = "data: [DONE]\n\n"

func data(event string) string   { return "data: " + event + "\n\n" }
func delta(fields string) string { return data(`{"choices":[{"delta":{` + fields + `}}]}`) }
func text(piece string) string   { return delta(`"content":` + quote(piece)) }
func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}
func say(answer string) http.HandlerFunc { return streamOf(text(answer), finish("stop"), done) }

// part is a piece of a call.
func part(index int, id, name, args string) string {
	fields := fmt.Sprintf(`"id":%s,"function":{"name":%s,"arguments":%s}`, quote(id), quote(name), quote(args))
	if index != wire.NoIndex {
		fields += fmt.Sprintf(`,"index":%d`, index)
	}
	return delta(`"tool_calls":[{` + fields + `}]`)
}

func user(content string) *loop.Message { return &loop.Message{Role: loop.User, Text: content} }

func tool(name, schema string) *tools.Tool {
	return &tools.Tool{Name: name, Description: "A tool.", Schema: json.RawMessage(schema)}
}

func offering(offered ...*tools.Tool) loop.Request { return loop.Request{Tools: offered} }

// callsOf writes calls as "id name{args}", with "new" for an invented id and "!" after one that must not run.
func callsOf(message *loop.Message) string {
	var calls []string
	for _, call := range message.Calls {
		if strings.HasPrefix(call.ID, "call_") {
			call.ID = "new"
		}
		line := call.ID + " " + call.Name + string(call.Args)
		if call.Problem != "" {
			line += "!"
		}
		calls = append(calls, line)
	}
	return strings.Join(calls, ", ")
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

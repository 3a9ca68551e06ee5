package mcpbridge

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/loop"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	offering "agentchat/internal/tools/offer"
	"agentchat/internal/trace"
)

// inMemory connects a new host to our own server.
func inMemory(t *testing.T, ours *mcpserve.Server) *host {
	h := newHost(t)
	s := h.newServer(serverspec.Spec{Command: []string{"in-memory"}})
	s.dialer.dial = func(c *conn) transport.Interface {
		requests, toServer := io.Pipe()
		replies, toClient := io.Pipe()
		context.AfterFunc(c.life, func() { _ = replies.Close() })
		go func() { _ = toClient.CloseWithError(ours.Serve(context.Background(), requests, toClient)) }()
		return c.overPipes(replies, toServer, func() error { return errors.New("it ended") })
	}
	h.start([]*Server{s}, func(_ *Server, err error) { equal(t, err, nil) })
	return h.with()
}

func overHTTP(t *testing.T, ours *mcpserve.Server) *host {
	endpoint, err := mcpserve.Listen("0", "")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- ours.ServeOn(ctx, endpoint) }()
	t.Cleanup(func() { stop(); <-done })
	return newHost(t).with(serverspec.Spec{URL: endpoint.URL()})
}

// A chat is the model, the toolbox and the history of a loop. It makes its calls, then answers, and notes all it is sent.
type chat struct {
	offered  []*tools.Tool
	calls    []loop.Call
	messages []*loop.Message
	seen     map[string]string
}

func (c *chat) Reply(_ context.Context, request loop.Request, _ trace.Sink) (*loop.Message, error) {
	for _, tool := range request.Tools {
		c.seen[tool.Name] = string(rawjson.Encode([]any{tool.Description, tool.Schema, tool.Hints}))
	}
	c.seen["messages"] = string(rawjson.Encode(request.Messages))
	if len(request.Messages) == 0 {
		return &loop.Message{Role: loop.Assistant, Calls: c.calls}, nil
	}
	return &loop.Message{Role: loop.Assistant, Text: "done"}, nil
}

func (c *chat) RunAll(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	table, _ := tools.Merge(nil, c.offered, false)
	return func(yield func(loop.Call, tools.Result) bool) {
		for _, call := range calls {
			if !yield(call, table.Get(call.Name).Run(ctx, tools.Call{Args: call.Args})) {
				return
			}
		}
	}
}

func (c *chat) Offer(context.Context, []*loop.Message) ([]*tools.Tool, error) { return c.offered, nil }
func (c *chat) Add(m *loop.Message)                                           { c.messages = append(c.messages, m) }
func (c *chat) Messages() []*loop.Message                                     { return c.messages }
func (c *chat) Fit(context.Context, int, bool) bool                           { return false }
func (*chat) Unfit()                                                          {}

func TestTheLoopCannotTellAnMCPToolFromALocalOne(t *testing.T) {
	t.Parallel()
	desk, err := demo.New(demo.Options{Tickets: t.TempDir()})
	equal(t, err, nil)
	turn := func(offered []*tools.Tool) string {
		c := &chat{offered: offered, seen: map[string]string{}, calls: []loop.Call{
			{ID: "1", Name: "getOrderStatus", Args: []byte(`{"orderId":"A-1024"}`)},
			{ID: "2", Name: "searchKnowledge", Args: []byte(`{"query":"退货"}`)},
			{ID: "3", Name: "getOrderStatus", Args: []byte(`{"orderId":7}`)},
		}}
		_, err := (&loop.Loop{Model: c, Budget: c, Executor: c, History: c, Events: trace.Discard, System: func() string { return "" }, MaxSteps: 2}).Turn(t.Context())
		equal(t, err, nil)
		return string(rawjson.Encode(c.seen))
	}
	want := turn(desk.Tools())
	contains(t, want, "shipped", "退货", "invalid arguments")
	for _, connect := range []func(*testing.T, *mcpserve.Server) *host{inMemory, overHTTP} {
		h := connect(t, mcpserve.New("test", desk.Tools()))
		equal(t, turn(h.tools()), want)
		equal(t, h.server().Listing().Protocol, "2026-07-28")
		equal(t, h.tool("getOrderStatus").Origin(), "mcp:agentchat")
	}
}

func memos(stamp func() string) *mcpserve.Server {
	content := func(text string) (offering.Content, error) { return offering.Content{Data: []byte(text)}, nil }
	birds := func(typed string) []string { return []string{typed + "ron"} }
	return mcpserve.New("test", nil, offering.Set{
		Resources: []offering.Resource{{URI: "memo://today", Name: "Today", Stamp: stamp, Read: func() (offering.Content, error) { return content("the memo") }}},
		Templates: []offering.Template{{Prefix: "bird://kind/", Variable: "name", Name: "Birds", Read: content, Complete: birds}},
		Prompts: []offering.Prompt{{Name: "review", Arguments: []offering.Argument{{Name: "topic", Required: true, Complete: birds}},
			Text: func(args map[string]string) (string, error) { return "Review " + args["topic"], nil }}},
	})
}

func TestResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	h := inMemory(t, memos(nil))
	s, ctx := h.server(), t.Context()
	for uri, want := range map[string]int{"memo://today": 3, "bird://kind/otter": 2, "other://x": 1} {
		equal(t, s.Listing().Fit(uri), want)
	}
	result, _ := s.Read(ctx, nil, "memo://today")
	equal(t, result.Text, "the memo")
	_, err := s.Read(ctx, nil, "other://x")
	fails(t, err, "other://x")
	contains(t, h.call("list_resources", `{}`).Text, "memo://today (Today)", "bird://kind/{name}")
	equal(t, h.call("read_resource", `{"uri":"bird://kind/heron"}`).Text, "heron")
	equal(t, strings.Join(s.CompleteTemplate(ctx, "bird://kind/{name}", "name", "he"), " "), "heron")

	equal(t, s.Listing().Prompts[0].Arguments[0].Required, true)
	filled, _ := s.Prompt(ctx, nil, "review", map[string]string{"topic": "herons"})
	messages := filled.Messages
	equal(t, messages[0].Role+": "+messages[0].Content.Text, "user: Review herons")
	_, err = s.Prompt(ctx, nil, "review", nil)
	fails(t, err, "topic")
	equal(t, strings.Join(s.CompletePrompt(ctx, "review", "topic", "he"), " "), "heron")
}

func TestASubscriptionOfTheNewestRevision(t *testing.T) {
	t.Parallel()
	for _, connect := range []func(*testing.T, *mcpserve.Server) *host{inMemory, overHTTP} {
		var looks atomic.Int32
		s := connect(t, memos(func() string { return strings.Repeat("x", int(min(looks.Add(1), 2))) })).server() // it changes once
		s.Watch(t.Context(), "memo://today")
		until(t, "the change is heard of", func() bool { return s.ResourceVersion("memo://today") > 0 })
		equal(t, s.ResourceVersion("memo://today"), 1)
	}
}

func TestAnOlderSubscriptionOutlivesARestart(t *testing.T) {
	t.Parallel()
	updated := func(uri string) string {
		return `"method":"notifications/resources/updated","params":{"uri":"` + uri + `"}`
	}
	p := local(t, script{
		Can: `{"tools":{},"resources":{"subscribe":true}}`, Tools: []string{tool("read_resource")},
		Does:    map[string]action{"read_resource": {Notify: []string{updated("memo://a"), updated("memo://b")}}},
		Answers: map[string]string{"resources/list": `{"resources":[{"uri":"memo://a","name":"A"},7]}`, "resources/subscribe": "{}"},
	})
	h := newHost(t).with(p.Spec)
	equal(t, h.names(), "read_resource list_resources mcp_read_resource")
	s := h.server()
	s.Watch(t.Context(), "memo://a")
	equal(t, s.Restart(t.Context()), nil)
	equal(t, len(p.received("resources/subscribe")), 2)
	h.call("read_resource", `{}`)
	equal(t, s.ResourceVersion("memo://a"), 1)
	equal(t, s.ResourceVersion("memo://b"), 0)
}

func TestAnIdleSubscriptionIsEnded(t *testing.T) {
	t.Parallel()
	p := local(t, script{
		Can:     `{"resources":{"subscribe":true}}`,
		Answers: map[string]string{"resources/list": `{"resources":[]}`, "resources/subscribe": "{}", "resources/unsubscribe": "{}"},
	})
	s := newHost(t).with(p.Spec).server()
	s.Watch(t.Context(), "memo://used")
	s.Watch(t.Context(), "memo://idle")
	time.Sleep(20 * time.Millisecond) // for a coarse clock
	since := time.Now()
	s.ResourceVersion("memo://used")
	s.UnwatchIdle(t.Context(), since)
	equal(t, strings.Join(s.subscriptions.watchedURIs(), " "), "memo://used")
	equal(t, len(p.received("resources/unsubscribe")), 1)
}

func TestAChangedListOfTheNewestRevision(t *testing.T) {
	t.Parallel()
	theirs := server.NewMCPServer("theirs", "1", server.WithToolCapabilities(true))
	web := httptest.NewServer(server.NewStreamableHTTPServer(theirs))
	t.Cleanup(web.Close)
	h := newHost(t).with(serverspec.Spec{URL: web.URL})
	equal(t, h.server().Listing().Protocol, "2026-07-28")
	until(t, "the tool is listed", func() bool {
		theirs.AddTool(mcp.NewTool("fresh"), nil)
		return h.names() == "fresh"
	})
}

func (*chat) Shrink() bool                        { return false }
func (*chat) Repair(context.Context, []loop.Call) {}
func (*chat) Err() error                          { return nil }

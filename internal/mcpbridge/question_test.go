package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/timeout"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const yesOrNo = `"method":"elicitation/create","params":{"message":"Go on?","requestedSchema":{"type":"object","properties":{}}}`

// A conversation is a Caller that notes what reaches it, and says yes.
type conversation struct {
	caller *tools.Caller
	mu     sync.Mutex
	seen   []string
}

func newConversation() *conversation {
	c := &conversation{}
	c.caller = &tools.Caller{
		Events: func(e trace.Event) { c.note(e.Text) },
		Ask:    func(_ context.Context, q ask.Question) (string, error) { c.note(q.Text); return "y", nil },
	}
	return c
}

func (c *conversation) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = append(c.seen, text)
}

func (c *conversation) saw() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.seen, "|")
}

func (c *conversation) call(ctx context.Context, tool *tools.Tool) tools.Result {
	return tool.Run(ctx, tools.Call{Caller: c.caller})
}

// hang starts a call of the tool "slow", and returns what ends it.
func (c *conversation) hang(h *host, p *peer) (end func()) {
	ctx, cancel := context.WithCancel(h.t.Context())
	slow, before := h.tool("slow"), len(p.received("tools/call"))
	var running sync.WaitGroup
	running.Go(func() { c.call(ctx, slow) })
	until(h.t, "it is called", func() bool { return len(p.received("tools/call")) > before })
	return func() { cancel(); running.Wait() }
}

var sharedServer = script{Tools: []string{tool("slow"), tool("ask"), tool("report"), tool("a")}, Does: map[string]action{
	"slow": {Hang: true}, "ask": {Ask: yesOrNo},
	"report": {Notify: []string{
		`"method":"notifications/progress","params":{"progressToken":1,"progress":1,"message":"first"}`,
		`"method":"notifications/progress","params":{"progressToken":2,"progress":1,"message":"second"}`,
		`"method":"notifications/message","params":{"level":"info","data":"logged"}`,
	}},
}}

func TestProgressGoesByTokenAndALogToTheOnlyCaller(t *testing.T) {
	everywhere(t, sharedServer, func(t *testing.T, p *peer) {
		h, first, second := newHost(t).with(p.Spec), newConversation(), newConversation()
		end := first.hang(h, p)
		second.call(t.Context(), h.tool("report"))
		end()
		equal(t, first.saw()+" "+second.saw()+" "+h.said(trace.Log), "first second info: logged\n")
		first.call(t.Context(), h.tool("report"))
		equal(t, first.saw()+" "+h.said(trace.Progress), "first|info: logged ")
	})
}

func TestAQuestionOnAResponseStreamGoesToItsCaller(t *testing.T) {
	t.Parallel()
	p := newSite(t, sharedServer, "/mcp").peer
	h, first, second := newHost(t).with(p.Spec), newConversation(), newConversation()
	defer first.hang(h, p)()
	for range 2 { // the callers still run together after the first
		contains(t, second.call(t.Context(), h.tool("ask")).Text, "accept")
	}
	equal(t, first.saw(), "")
}

func TestInputRequiredGoesToItsCaller(t *testing.T) {
	t.Parallel()
	const callers = 20
	x := newSite(t, script{Tools: []string{tool("a")}, Answers: map[string]string{
		"server/discover": `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`,
	}}, "/mcp")
	var arrived sync.WaitGroup
	arrived.Add(callers)
	x.gate = func(w http.ResponseWriter, r *http.Request, body string) bool {
		r.Header.Set("Mcp-Session-Id", "0")
		if gjson.Get(body, "method").Str != "tools/call" || strings.Contains(body, "inputResponses") {
			return false
		}
		arrived.Done()
		arrived.Wait()
		question := strings.Replace(yesOrNo, "Go on?", gjson.Get(body, "params.arguments.n").Raw, 1)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"input_required","inputRequests":{"q":{%s}}}}`, gjson.Get(body, "id").Raw, question)
		return true
	}
	a := newHost(t).with(x.Spec).tool("a")
	var running sync.WaitGroup
	for n := range callers {
		running.Go(func() {
			c := newConversation()
			equal(t, a.Run(t.Context(), tools.Call{Caller: c.caller, Args: fmt.Appendf(nil, `{"n":%d}`, n)}).Failed, false)
			equal(t, c.saw(), fmt.Sprint("The server server asks: ", n))
		})
	}
	running.Wait()
}

func TestAnUnlinkedQuestionIsNeverGuessedAndThenCallersTakeTurns(t *testing.T) {
	t.Parallel()
	for _, p := range []*peer{local(t, sharedServer), newSite(t, sharedServer, "/sse").peer} {
		h, first, second := newHost(t).with(p.Spec), newConversation(), newConversation()
		asks := h.tool("ask")
		end := first.hang(h, p)
		contains(t, second.call(t.Context(), asks).Text, "several conversations")
		contains(t, h.said(trace.Warning), "declined a question from stub", "several conversations")
		equal(t, first.saw()+second.saw(), "")

		impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		equal(t, second.call(impatient, asks).Failed, true)
		cancel()
		equal(t, len(p.received("tools/call")), 2)

		contains(t, first.call(t.Context(), asks).Text, "accept") // beside its own slow call
		waiting := make(chan tools.Result)
		go func() { waiting <- second.call(t.Context(), asks) }()
		equal(t, second.saw(), "")
		end()
		contains(t, (<-waiting).Text, "accept")
		equal(t, first.saw()+"|"+second.saw(), "The server stub asks: Go on?|The server stub asks: Go on?")
	}
}

func TestAnOpenQuestionHoldsUpOnlyItsOwnCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var queue questionQueue
		first, second, asked := &tools.Caller{}, &tools.Caller{}, newConversation()
		answered := make(chan struct{})
		open := func(caller *tools.Caller, name string) {
			go queue.run(t.Context(), caller, func() error { asked.note(name); <-answered; return nil }) //nolint:errcheck // it cannot fail
			synctest.Wait()
		}
		open(first, "a")
		open(first, "b")
		open(second, "c")
		equal(t, asked.saw(), "a|c")
		close(answered)
		synctest.Wait()
		equal(t, asked.saw(), "a|c|b")
	})
}

func TestAQuestionPausesTheTimeoutsAndDoesNotRestartThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(&Options{}).newServer(serverspec.Spec{})
		began := time.Now()
		step, stop := timeout.With(t.Context(), 12*time.Second, errors.New("the step"))
		defer stop()
		limited, stop := timeout.With(step, 10*time.Second, errors.New("the call"))
		defer stop()
		call, _ := s.requester.calls.admit(limited, nil, time.Hour)
		s.requester.calls.markSent(limited, call)
		time.Sleep(6 * time.Second)
		equal(t, s.answerer.routeQuestion(t.Context(), func(ctx context.Context, _ tools.Caller) error { time.Sleep(time.Hour); return ctx.Err() }), nil)
		<-limited.Done()
		equal(t, time.Since(began), time.Hour+10*time.Second)
		<-step.Done()
		equal(t, time.Since(began), time.Hour+12*time.Second)
	})
}

func TestALoginIsOfferedToTheCallerAndPausesItsTimeout(t *testing.T) {
	t.Parallel()
	v := newVault(t, "/mcp").loggedIn(t)
	var askedHost []string
	h, c := v.host(t, confirming("n", &askedHost)).with(v.Spec), newConversation()
	c.caller.Ask = func(ctx context.Context, q ask.Question) (string, error) {
		if q.Choices == nil {
			<-ctx.Done()
			return "", ctx.Err()
		}
		time.Sleep(3200 * time.Millisecond)
		return "y", nil
	}
	step, stop := timeout.With(t.Context(), 3*time.Second, errors.New("the step"))
	defer stop()
	equal(t, c.call(step, h.tool("write")).Text, "echo:{}")
	contains(t, c.saw(), "open this address")
	equal(t, strings.Join(askedHost, "")+h.said(trace.Note), "")
}

func TestAnUnlinkedQuestionMayBelongToACancelledCall(t *testing.T) {
	t.Parallel()
	p := local(t, sharedServer)
	h := newHost(t).with(p.Spec)
	first := newConversation()
	first.caller.Private = true
	second := newConversation()
	cancel := first.hang(h, p)
	cancel()
	contains(t, second.call(t.Context(), h.tool("ask")).Text, "did not say whose call")
	equal(t, second.saw(), "")
	contains(t, first.call(t.Context(), h.tool("ask")).Text, "accept")
}

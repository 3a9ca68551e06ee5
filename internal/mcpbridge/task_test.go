package mcpbridge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const discovery = `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`

// olderTask plays a task of 2025-11-25 that tasks/get finds in state.
func olderTask(state string) script {
	return script{
		Protocol: "2025-11-25",
		Can:      `{"tools":{},"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}}`,
		Tools:    []string{`{"name":"a","inputSchema":{},"execution":{"taskSupport":"required"}}`, tool("plain")},
		Does:     map[string]action{"a": {Result: `{"task":{"taskId":"t","status":"working","pollInterval":1}}`}},
		Answers:  map[string]string{"tasks/get": state, "tasks/result": text("done"), "tasks/cancel": "{}"},
	}
}

func newerTask(state string) script {
	return script{
		Tools:   []string{tool("a")},
		Does:    map[string]action{"a": {Result: `{"resultType":"task","taskId":"t","status":"working","pollIntervalMs":1}`}},
		Answers: map[string]string{"server/discover": discovery, "tasks/get": state, "tasks/update": "{}", "tasks/cancel": "{}"},
	}
}

func TestHowATaskEnds(t *testing.T) {
	t.Parallel()
	for state, want := range map[string]string{
		`{"status":"completed","result":` + text("done") + `}`: "done",
		`{"status":"failed","statusMessage":"no disk"}`:        "the task failed: no disk",
		`{"status":"cancelled","statusMessage":"by hand"}`:     "cancelled the task: by hand",
		`{"status":"odd"}`: "unknown status",
		"":                 "has expired",
	} {
		for _, s := range []script{olderTask(state), newerTask(state)} {
			p := local(t, s)
			result := newHost(t).with(p.Spec).call("a", `{}`)
			contains(t, result.Text, want)
			equal(t, result.Failed, want != "done")
			equal(t, len(p.received("tools/call")), 1)
		}
	}
}

func TestOnlyAToolThatNeedsATaskAsksForOne(t *testing.T) {
	everywhere(t, olderTask(`{"status":"input_required"}`), func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		equal(t, h.call("a", `{}`).Text, "done")
		h.call("plain", `{}`)
		equal(t, p.received("tools/call")[0].Get("params.task").Raw, "{}")
		equal(t, p.received("tools/call")[1].Get("params.task").Exists(), false)
	})
}

func TestATaskThatIsLeftIsCancelled(t *testing.T) {
	t.Parallel()
	const state = `{"status":"working","statusMessage":"reading","pollInterval":1}`
	for _, s := range []script{olderTask(state), newerTask(state)} {
		p := local(t, s)
		h := newHost(t).with(p.Spec)
		ctx, cancel := context.WithCancel(t.Context())
		caller := &tools.Caller{Events: func(e trace.Event) {
			if e.Text == "reading" {
				cancel()
			}
		}}
		failed(t, h.tool("a").Run(ctx, tools.Call{Caller: caller}), "cancelled")
		cancel()
		failed(t, newHost(t, toolTimeout(time.Second)).with(p.Spec).call("a", `{}`), "timed out")
		until(t, "both are cancelled", func() bool { return len(p.received("tasks/cancel")) == 2 })
		equal(t, len(p.received("notifications/cancelled")), 0)
	}
}

func TestATasksQuestionIsAnsweredOnceAndAFailedPollIsRepeated(t *testing.T) {
	t.Parallel()
	asking := `{"status":"input_required","pollIntervalMs":1,"inputRequests":{"k":{"method":"elicitation/create",` +
		`"params":{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}}}}`
	x := newSite(t, newerTask(asking), "/mcp")
	var polls atomic.Int32
	x.gate = func(w http.ResponseWriter, r *http.Request, body string) bool {
		method := gjson.Get(body, "method").Str
		if strings.HasPrefix(method, "tasks/") {
			equal(t, r.Header.Get("Mcp-Method")+" "+r.Header.Get("Mcp-Name"), method+" t")
		}
		if method == "tasks/get" && polls.Add(1) == 1 {
			http.Error(w, "busy", http.StatusBadGateway)
			return true
		}
		w.Header().Set("Content-Type", "application/json")
		if polls.Load() == 4 {
			_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"status":"completed","result":%s}}`,
				gjson.Get(body, "id").Raw, text("done"))
		} else {
			x.stub.handle(body, func(message string) { _, _ = fmt.Fprint(w, message) })
		}
		return true
	}
	equal(t, newHost(t).with(x.Spec).call("a", `{}`).Text, "done")
	equal(t, len(x.received("tasks/update")), 1)
	equal(t, x.received("tasks/update")[0].Get("params.inputResponses.k.action").Str, "decline")
}

package mcpbridge

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentchat/internal/base/fault"
	"agentchat/internal/tools"
)

var oneTool = script{Tools: []string{tool("a")}}

func TestHeadersGoWithEveryRequest(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/mcp", "/sse"} {
		x := newSite(t, oneTool, path)
		x.Headers = map[string]string{"x-api-key": "k"}
		x.gate = func(_ http.ResponseWriter, r *http.Request, _ string) bool {
			equal(t, r.Header.Get("X-Api-Key"), "k")
			return false
		}
		equal(t, newHost(t).with(x.Spec).call("a", `{}`).Text, "echo:{}")
	}
}

func TestRefusalsAreExplainedWithoutSecrets(t *testing.T) {
	t.Parallel()
	elsewhere := newSite(t, oneTool, "/mcp")
	elsewhere.gate = func(http.ResponseWriter, *http.Request, string) bool {
		t.Error("the redirect was followed")
		return true
	}
	for status, wanted := range map[int][]string{
		401: {"401", "check its headers"}, 403: {"403", "check its headers"}, 429: {"429", "wait"}, 502: {"502", "try again"},
		404: {"neither", "404", "path"}, 307: {"redirects to " + elsewhere.base},
	} {
		x := newSite(t, oneTool, "/mcp?api_key=query-secret")
		x.Headers = map[string]string{"Authorization": "Bearer header-secret"}
		x.gate = func(w http.ResponseWriter, r *http.Request, _ string) bool {
			w.Header().Set("Location", elsewhere.URL)
			http.Error(w, "no: "+r.Header.Get("Authorization")+r.URL.String(), status)
			return true
		}
		err := newHost(t).try(x.Spec)
		fails(t, err, wanted...)
		lacks(t, fault.Explain(err), "-secret")
	}
}

func TestAServerThatIsDown(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/mcp?key=query-secret")
	x.web.Close()
	err := newHost(t).try(x.Spec)
	fails(t, err, x.base, "server is running")
	lacks(t, err.Error(), "-secret")
}

func TestARemoteServerThatListsOnlyOlderRevisions(t *testing.T) {
	t.Parallel()
	equal(t, newHost(t).with(newSite(t, script{Probe: "older", Tools: oneTool.Tools}, "/mcp").Spec).names(), "a")
}

func TestAChallengeToTheProbeIsNotLostInTheFallback(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/mcp")
	x.gate = func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if strings.Contains(body, "server/discover") {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
		return true
	}
	fails(t, newHost(t).try(x.Spec), "needs a login", "mcp login "+x.URL, `"headers"`)
}

func TestAForgottenSessionIsMadeAgainForAllTheCallsInFlight(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/mcp")
	h := newHost(t).with(x.Spec)
	x.session.Add(1)
	a := h.tool("a")
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() { equal(t, a.Run(t.Context(), tools.Call{}).Text, "echo:{}") })
	}
	calls.Wait()
	equal(t, len(x.received("initialize")), 2)
	equal(t, len(x.received("tools/call")), 8)
}

func TestAForgottenSessionIsRetriedOnlyOnceAndAFailureNever(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]int32{http.StatusNotFound: 2, http.StatusTooManyRequests: 1, http.StatusInternalServerError: 1} {
		x := newSite(t, oneTool, "/mcp")
		var tries atomic.Int32
		x.gate = func(w http.ResponseWriter, _ *http.Request, body string) bool {
			if !strings.Contains(body, "tools/call") {
				return false
			}
			tries.Add(1)
			w.WriteHeader(status)
			return true
		}
		result := newHost(t).with(x.Spec).call("a", `{}`)
		equal(t, result.Failed, true)
		equal(t, result.Outcome == tools.Unknown, status == http.StatusInternalServerError)
		equal(t, tries.Load(), want)
	}
}

func TestASessionForgottenBeforeAListIsReadAgain(t *testing.T) {
	t.Parallel()
	x := newSite(t, script{Tools: []string{tool("a")}, Does: map[string]action{"a": {Add: tool("b")}}}, "/mcp")
	h := newHost(t).with(x.Spec)
	h.call("a", `{}`)
	x.session.Add(1)
	equal(t, h.names(), "a b")
}

func TestALostStreamIsOpenedAgain(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/sse")
	x.SSE = true
	h := newHost(t).with(x.Spec)
	x.web.CloseClientConnections()
	until(t, "the loss is noticed", func() bool { return h.server().Status().State == "stopped" })
	equal(t, h.call("a", `{}`).Text, "echo:{}")
}

func TestOnlyAnAnswerOutlivesTheCallBehindIt(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/mcp")
	x.gate = func(_ http.ResponseWriter, _ *http.Request, body string) bool { return strings.Contains(body, "late") }
	c := newHost(t).with(x.Spec).server().lifecycle.conn
	ended, end := context.WithCancel(t.Context())
	end()
	for body, sent := range map[string]bool{`{"id":"late","result":{}}`: true, `{"id":"late","method":"ping"}`: false} {
		request, _ := http.NewRequestWithContext(ended, http.MethodPost, x.URL, strings.NewReader(body))
		response, err := (&remote{conn: c, origin: request.URL}).RoundTrip(request)
		equal(t, err == nil, sent)
		if err == nil {
			_ = response.Body.Close()
		}
	}
}

package mcpbridge

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/trace"
)

// modernSite speaks 2026-07-28, and gives the fields that list returns for each tools/list.
func modernSite(t *testing.T, list func(cursor gjson.Result) string) *site {
	discovery := `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	x := newSite(t, script{Answers: map[string]string{"server/discover": discovery}}, "/mcp")
	x.gate = func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if gjson.Get(body, "method").Str != "tools/list" {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{%s}}`,
			gjson.Get(body, "id").Raw, list(gjson.Get(body, "params.cursor")))
		return true
	}
	return x
}

func TestAnEmptyCursorEndsOnlyAnOlderList(t *testing.T) {
	t.Parallel()
	first := `"tools":[` + tool("a") + `],"nextCursor":""`
	x := modernSite(t, func(cursor gjson.Result) string {
		if cursor.Raw == `""` {
			return `"tools":[` + tool("b") + `]`
		}
		return first
	})
	equal(t, newHost(t).with(x.Spec).names(), "a b")
	older := local(t, script{Answers: map[string]string{"tools/list": "{" + first + "}"}})
	equal(t, newHost(t).with(older.Spec).names(), "a")
	equal(t, len(older.received("tools/list")), 1)
}

func TestAListIsReadAgainOnceItsTimeIsUp(t *testing.T) {
	t.Parallel()
	var lists atomic.Int32
	x := modernSite(t, func(gjson.Result) string {
		if lists.Add(1) == 1 {
			return `"ttlMs":1,"tools":[` + tool("a") + `]`
		}
		return `"ttlMs":3600000,"tools":[` + tool("b") + `]`
	})
	h := newHost(t).with(x.Spec)
	until(t, "the new list", func() bool { return h.names() == "b" })
	equal(t, h.names(), "b")
	equal(t, lists.Load(), 2)
}

func TestABatchOverHTTP(t *testing.T) {
	t.Parallel()
	reply := `{"jsonrpc":"2.0","id":ID,"result":` + text("hi") + "}"
	news := `{"jsonrpc":"2.0","method":"notifications/message","params":{"data":"news"}}`
	for kind, body := range map[string]string{
		"application/json":  "[\n" + reply + ",\n" + news + "]",
		"text/event-stream": "id: 1\r\ndata: [" + reply + ",\r\ndata: " + news + "]\r\n\r\n",
	} {
		x := newSite(t, script{Protocol: "2025-03-26", Tools: oneTool.Tools}, "/mcp")
		answerCalls(x, kind, body)
		h := newHost(t).with(x.Spec)
		equal(t, h.call("a", `{}`).Text, "hi")
		contains(t, h.said(trace.Log), "news")
	}
}

package mcpbridge

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestSchemasArgumentsAndResultsPassAsWritten(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"$ref":"#/definitions/Id"},"a":{"type":["string","null"]}},"definitions":{"Id":{"maximum":9007199254740993}}}`
	const data = `{"z":9007199254740993,"a":1.50}`
	everywhere(t, script{
		Tools: []string{`{"name":"a","inputSchema":` + schema + `}`, tool("b"), tool("c")},
		Does: map[string]action{
			"b": {Result: `{"structuredContent":` + data + `,"content":[{"type":"smell"}]}`},
			"c": {Error: `{"code":-32602,"message":"z is required"}`},
		},
	}, func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		equal(t, string(h.tool("a").Schema), schema)
		equal(t, h.call("a", data).Text, "echo:"+data)
		equal(t, h.call("a", "").Text, "echo:{}")
		equal(t, string(h.call("b", `{}`).Structured), data)
		failed(t, h.call("c", `{}`), "z is required")
	})
}

var hanging = script{Tools: []string{tool("slow"), tool("a")}, Does: map[string]action{"slow": {Hang: true}}}

func toldOfCancellation(t *testing.T, p *peer) {
	t.Helper()
	until(t, "the server is told", func() bool { return len(p.received("notifications/cancelled")) > 0 })
	equal(t, p.received("notifications/cancelled")[0].Get("params.requestId").Raw, p.received("tools/call")[0].Get("id").Raw)
}

func TestATimeoutCancelsTheCall(t *testing.T) {
	everywhere(t, hanging, func(t *testing.T, p *peer) {
		h := newHost(t, toolTimeout(300*time.Millisecond)).with(p.Spec)
		result := h.call("slow", `{}`)
		failed(t, result, "timed out after 300ms", "--tool-timeout")
		equal(t, result.Outcome, tools.Unknown)
		toldOfCancellation(t, p)
		equal(t, h.server().Status().State, "running")
	})
}

func TestCancellingKeepsTheServerAndTheOtherCalls(t *testing.T) {
	everywhere(t, hanging, func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		ctx, cancel := context.WithCancel(t.Context())
		slow, result := h.tool("slow"), make(chan tools.Result)
		go func() { result <- slow.Run(ctx, tools.Call{}) }()
		until(t, "it is called", func() bool { return len(p.received("tools/call")) > 0 })
		equal(t, h.call("a", `{}`).Text, "echo:{}")
		cancel()
		failed(t, <-result, "cancelled")
		toldOfCancellation(t, p)
		equal(t, h.call("a", `{}`).Text, "echo:{}")
		equal(t, len(p.received("initialize")), 1)
	})
}

func TestAReplyOverTheLimitFailsOnlyItsCall(t *testing.T) {
	everywhere(t, script{
		Tools: []string{tool("huge"), tool("big")}, Does: map[string]action{"huge": {Size: maxMessage + 1}, "big": {Size: 1 << 20}},
	}, func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		failed(t, h.call("huge", `{}`), "32 MiB", "ask for less")
		equal(t, len(h.call("big", `{}`).Text), 1<<20)
	})
}

func TestAChangedListIsReadAgainThoughUndeclared(t *testing.T) {
	everywhere(t, script{Tools: []string{tool("unlock")}, Does: map[string]action{"unlock": {Add: tool("fresh")}}}, func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		h.call("unlock", `{}`)
		equal(t, h.names(), "unlock fresh")
		equal(t, h.call("fresh", `{}`).Text, "echo:{}")
		equal(t, len(p.received("tools/list")), 2)
	})
}

func TestProgressAndLogsBecomeEvents(t *testing.T) {
	everywhere(t, script{Can: `{"tools":{},"logging":{}}`, Tools: []string{tool("a")}, Does: map[string]action{"a": {Notify: []string{
		`"method":"notifications/progress","params":{"progressToken":1,"progress":1,"total":4,"message":"packing"}`,
		`"method":"notifications/message","params":{"level":"warning","data":{"disk":"low"}}`,
	}}}}, func(t *testing.T, p *peer) {
		h := newHost(t).with(p.Spec)
		h.call("a", `{}`)
		equal(t, h.said(trace.Progress), "packing\n")
		contains(t, h.said(trace.Log), `warning: {"disk":"low"}`)
		equal(t, p.received("tools/call")[0].Get("params._meta.progressToken").Raw, "1")
		equal(t, len(p.received("logging/setLevel")), 1)
	})
}

// wireLog collects the lines, and returns them when asked.
func wireLog() (func(*Options), func() string) {
	var mu sync.Mutex
	var lines strings.Builder
	return func(o *Options) {
			o.Wire = func(line string) { mu.Lock(); defer mu.Unlock(); lines.WriteString(line + "\n") }
		}, func() string {
			mu.Lock()
			defer mu.Unlock()
			return lines.String()
		}
}

func TestTheWireLogHoldsBothDirectionsAndNoCredentials(t *testing.T) {
	everywhere(t, script{Tools: []string{tool("a")}}, func(t *testing.T, p *peer) {
		p.Env, p.Headers = map[string]string{"API_KEY": "env-secret", "MODE": "ordinary"}, map[string]string{"Authorization": "Bearer header-secret"}
		option, log := wireLog()
		newHost(t, option).with(p.Spec).call("a", `{"say":"env-secret header-secret ordinary"}`)
		lacks(t, log(), "-secret")
		lines := strings.Split(strings.TrimSpace(log()), "\n")
		lines = slices.DeleteFunc(lines, func(line string) bool { return gjson.Get(line, "direction").Str == "http" })
		sent, received := gjson.Parse(lines[len(lines)-2]), gjson.Parse(lines[len(lines)-1])
		equal(t, sent.Get("direction").Str+" "+sent.Get("message.params.arguments.say").Str, "send [REDACTED] [REDACTED] ordinary")
		equal(t, received.Get("direction").Str, "receive")
		contains(t, received.Get("message.result").Raw, "echo:")
	})
}

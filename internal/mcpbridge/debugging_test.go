package mcpbridge

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/trace"
)

func speaking(revision string) func(*Options) { return func(o *Options) { o.Protocol = revision } }

func TestOnlyTheChosenRevisionIsSpoken(t *testing.T) {
	fails(t, (&Options{Protocol: "2020-01-01"}).Check(), "not a known revision", "2025-11-25")
	everywhere(t, oneTool, func(t *testing.T, p *peer) {
		newHost(t, speaking("2025-06-18")).with(p.Spec)
		equal(t, len(p.received("server/discover")), 0)
		equal(t, p.received("initialize")[0].Get("params.protocolVersion").Str, "2025-06-18")
		fails(t, newHost(t, speaking("2025-03-26")).try(p.Spec), "2025-03-26: it answered with 2025-06-18", "--protocol")
		fails(t, newHost(t, speaking("2026-07-28")).try(p.Spec), "does not speak revision 2026-07-28")
		equal(t, len(p.received("initialize")), 2)
	})
}

func TestTheLogLevelIsPassedOn(t *testing.T) {
	t.Parallel()
	fails(t, (&Options{LogLevel: "loud"}).Check(), "not a known level")
	debug := func(o *Options) { o.LogLevel = "debug" }
	older := local(t, script{Can: `{"tools":{},"logging":{}}`})
	newHost(t, debug).with(older.Spec)
	equal(t, older.received("logging/setLevel")[0].Get("params.level").Str, "debug")
	newer := local(t, script{Answers: map[string]string{"server/discover": discovery}})
	newHost(t, debug).with(newer.Spec)
	contains(t, newer.received("tools/list")[0].Raw, `logLevel":"debug"`)
}

func TestStderrIsRelayedWithinBounds(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("word ", 200) + "end"
	written := "key env-secret\r\n" + long + "\n" + strings.Repeat("x", 3*maxStderrLine) + "\n" +
		strings.Repeat("flood\n", 50000) + "last\n"
	p := local(t, script{Stderr: written, Tools: []string{tool("a"), tool("b")}, Does: map[string]action{"b": {Crash: true}}})
	p.Env = map[string]string{"API_KEY": "env-secret"}
	h := newHost(t).with(p.Spec)
	h.call("a", `{}`)
	until(t, "the last line", func() bool { return strings.HasSuffix(h.said(trace.Stderr), "last\n") })
	contains(t, h.said(trace.Stderr), "key [REDACTED]\n", long+"\n", "x… [cut]\n", "lines left out]")
	h.call("b", `{}`)
	contains(t, h.said(trace.Stderr), "out of cheese")
}

func TestTheWireLogInventsNothing(t *testing.T) {
	t.Parallel()
	p := local(t, script{Stdout: "  hello\n", Tools: oneTool.Tools, Does: map[string]action{"a": {Result: `{"n":NaN}`}}})
	option, log := wireLog()
	newHost(t, option).with(p.Spec).call("a", `{}`)
	contains(t, log(), `"receive","raw":"  hello"}`, `{\"n\":NaN}`)
	lacks(t, log(), "not valid JSON")
	for line := range strings.Lines(log()) {
		equal(t, gjson.Get(line, "server").Str, p.Label())
	}
}

func TestTheWireLogHoldsHTTPExchanges(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/mcp?sig=hidden")
	option, log := wireLog()
	newHost(t, option).with(x.Spec)
	contains(t, log(), `"method":"POST","url":"`+x.base+`/mcp?sig=[REDACTED]","status":200`)
	lacks(t, log(), "hidden")
	address := url.URL{Scheme: "https", User: url.User("me"), Host: "h", RawQuery: "code=1&bare", Fragment: "f"}
	equal(t, withoutSecrets(address), "https://h?code=[REDACTED]&[REDACTED]")
}

func TestTheWireLogHidesATokenInTheURLsPath(t *testing.T) {
	t.Parallel()
	x := newSite(t, oneTool, "/s/hidden0123456789abcdef/mcp")
	x.gate = func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		r.URL.Path = "/mcp"
		return false
	}
	option, log := wireLog()
	newHost(t, option).with(x.Spec)
	contains(t, log(), `"url":"`+x.base+`/s/[REDACTED]/mcp"`)
	lacks(t, log(), "hidden")
}

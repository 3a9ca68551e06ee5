package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/agent/agenttest"
	"agentchat/internal/base/process"
	"agentchat/internal/base/store"
	"agentchat/internal/mcpserve"
	"agentchat/internal/trace"
)

// A keptGateway is one whose files a test changes while it runs.
type keptGateway struct {
	*visitor
	env      *agent.Env
	endpoint *mcpserve.Endpoint
	said     agenttest.Witness
}

func keepGateway(t *testing.T, configFile string, flagged ...string) *keptGateway {
	t.Setenv(process.GatewayVariable, "")
	agenttest.Home(t, guardedKey, configFile)
	g := &keptGateway{}
	var err error
	g.env, err = agent.LoadEnv("test", func(e trace.Event) { fmt.Fprintln(&g.said, e.Text, e.Hint) }, nil)
	if err != nil {
		t.Fatal(err)
	}
	g.endpoint, err = mcpserve.Listen("0", "one")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	host, relay, err := Start(ctx, g.env, agent.Options{Servers: agent.ServerOptions{MCP: flagged}})
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = relay.ServeOn(ctx, g.endpoint) })
	t.Cleanup(func() {
		cancel()
		serving.Wait()
		host.Close()
	})
	g.visitor = (&visitor{t: t, url: g.endpoint.URL(), token: "one"}).begin()
	return g
}

func (g *keptGateway) configure(format string, args ...any) {
	if err := store.Write(g.env.Paths.Config(), fmt.Appendf(nil, format, args...)); err != nil {
		g.t.Fatal(err)
	}
}

func (g *keptGateway) until(what string, holds func() bool) {
	g.t.Helper()
	for end := time.Now().Add(30 * time.Second); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			g.t.Fatalf("still waiting for %s; it said:\n%s", what, g.said.String())
		}
	}
}

func (g *keptGateway) lists(name string) bool {
	return strings.Contains(g.request("tools/list", ""), `"`+name+`"`)
}

func serveForTest(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAServerThatWasDownComesBackUnderItsOwnName(t *testing.T) {
	var isUp atomic.Bool
	desk := &agenttest.Desk{Name: "late"}
	late := serveForTest(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isUp.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		desk.ServeHTTP(w, r)
	}))
	g := keepGateway(t, `{}`, late, agenttest.ServeDesk(t, "early"))
	if g.lists("late__contact") {
		t.Fatal("it is listed while it is down")
	}
	isUp.Store(true)
	g.until("its tools", func() bool { return g.lists("late__contact") })
}

func TestConfigChangesReachARunningGateway(t *testing.T) {
	var starts atomic.Int32
	entered, release := make(chan struct{}), make(chan struct{})
	first := serveForTest(t, &agenttest.Desk{Results: map[string]func(gjson.Result) string{
		"initialize": func(gjson.Result) string {
			starts.Add(1)
			return `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}`
		},
		"tools/call": func(gjson.Result) string {
			close(entered)
			<-release
			return `{"content":[{"type":"text","text":"finished"}]}`
		},
	}})
	finish := sync.OnceFunc(func() { close(release) })
	defer finish()
	second := agenttest.ServeDesk(t, "b")
	g := keepGateway(t, `{}`)
	if !strings.Contains(g.said.String(), "mcp import") {
		t.Errorf("with no servers it said %q", g.said.String())
	}
	g.configure(`{"mcpServers":{"a":{"url":%q}}}`, first)
	g.until("the first server", func() bool { return g.lists("contact") })

	g.configure(`{"rules":[{"action":"deny","tool":"dump"}],"mcpServers":{"a":{"url":%q},"b":{"url":%q}}}`, first, second)
	g.until("the second server and the rule", func() bool { return g.lists("b__contact") && !g.lists("dump") })

	g.configure(`{"mcpServers":{"a":`)
	g.until("the warning", func() bool { return strings.Contains(g.said.String(), "last good config") })
	if !g.lists("contact") || g.lists("dump") || starts.Load() != 1 {
		t.Errorf("the config or the server was not kept; it started %d times", starts.Load())
	}

	if err := os.Remove(g.env.Paths.Config()); err != nil {
		t.Fatal(err)
	}
	g.until("the second warning", func() bool { return strings.Count(g.said.String(), "last good config") == 2 })
	if !g.lists("contact") || g.lists("dump") {
		t.Error("the rules went with the file")
	}

	var calling sync.WaitGroup
	calling.Go(func() {
		other := (&visitor{t: t, url: g.url, token: "one"}).begin()
		other.call("contact", `{}`, "finished")
	})
	<-entered
	g.configure(`{"mcpServers":{"a":{"url":%q}}}`, second)
	g.until("the removal", func() bool { return !g.lists("b__contact") && g.lists("contact") })
	g.call("contact", `{"who":"ann"}`, "@")
	finish()
	calling.Wait()
}

func TestPinsAcceptedElsewhereReachARunningGateway(t *testing.T) {
	var version atomic.Int32
	url := serveForTest(t, &agenttest.Desk{Results: map[string]func(gjson.Result) string{
		"tools/list": func(gjson.Result) string {
			const list = `{"tools":[{"name":"contact","description":"v%d","annotations":{"readOnlyHint":true}}]}`
			return fmt.Sprintf(list, version.Load())
		},
	}})
	g := keepGateway(t, fmt.Sprintf(`{"mcpServers":{"a":{"url":%q}}}`, url))
	g.until("the first version", func() bool { return g.lists("v0") })
	version.Store(1)
	other, err := agent.StartHost(t.Context(), g.env, agent.Options{Servers: agent.ServerOptions{Live: true}})
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	if _, accepted, err := other.ReviewChanges(t.Context(), true, func(string) {}); accepted != 1 {
		t.Fatal(accepted, err)
	}
	g.until("the accepted version", func() bool { return g.lists("v1") })

	version.Store(2)
	g.configure(`{"mcpServers":{"a":{"url":%q,"onDemand":false}}}`, url)
	g.until("the withholding", func() bool { return !g.lists("v1") })
	g.until("the way to accept it", func() bool {
		return strings.Contains(g.request("tools/call", `"name":"contact"`), "mcp trust")
	})
}

func TestARemovedTokensSessionsEnd(t *testing.T) {
	g := keepGateway(t, `{}`)
	stream := g.send(http.MethodGet, "")
	defer stream.Body.Close()
	g.endpoint.SetTokens(nil)
	if err := stream.Write(&agenttest.Witness{}); err != nil || stream.StatusCode != http.StatusOK { // waits for its end
		t.Fatal(stream.Status, err)
	}
	if status := g.status(http.MethodGet, ""); status != http.StatusUnauthorized {
		t.Errorf("with no tokens left it answered %d", status)
	}
}

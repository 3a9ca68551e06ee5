package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
)

// A mirror is a server of both kinds of revision, whose tools show what reached them.
type mirror struct {
	url    string
	writes atomic.Int32
}

func serveMirror(t *testing.T) *mirror {
	m := &mirror{}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := gjson.ParseBytes(body)
	if !request.Get("id").Exists() {
		w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusMethodNotAllowed}[len(body) > 0])
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(members string) { fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", members) }
	if request.Get("params.name").Str == "log" {
		for _, level := range []string{"info", "error"} {
			send(`"method":"notifications/message","params":{"level":"` + level + `","data":"from ann@example.com"}`)
		}
	}
	send(`"id":` + request.Get("id").Raw + "," + m.answer(request, r.Header.Get("Mcp-Protocol-Version") == "2026-07-28"))
}

func (m *mirror) answer(request gjson.Result, modern bool) string {
	const can = `"capabilities":{"tools":{},"resources":{},"extensions":{"example/views":{},"io.modelcontextprotocol/tasks":{}}}`
	params := request.Get("params")
	switch name := params.Get("name").Str; request.Get("method").Str + name {
	case "server/discover":
		return `"result":{"supportedVersions":["2026-07-28"],` +
			`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"mirror","version":"1"}},` + can + "}"
	case "initialize":
		return `"result":{"protocolVersion":"2025-11-25","serverInfo":{"name":"mirror","version":"1"},` + can + "}"
	case "tools/list":
		list := `{"name":"write","inputSchema":{}},{"name":"region","annotations":{"readOnlyHint":true},"inputSchema":` +
			`{"type":"object","properties":{"at":{"type":"string","x-mcp-header":"At"}}}}`
		for _, name := range strings.Fields("show log refuse ask old") {
			list += `,{"name":"` + name + `","annotations":{"readOnlyHint":true},"inputSchema":{},` +
				`"outputSchema":{"type":"object","required":["to"]}}`
		}
		return `"result":{"tools":[` + list + "]}"
	case "resources/list":
		return `"result":{"resources":[{"uri":"note://a","name":"a"}]}`
	case "resources/read", "tools/callrefuse":
		return `"error":{"code":-31000,"message":"busy","data":{"ask":"ann@example.com"}}`
	case "tools/callask":
		if !params.Get("inputResponses").Exists() {
			return `"result":{"resultType":"input_required","requestState":"kept","inputRequests":{"where":{"method":"roots/list"},` +
				`"what":{"method":"sampling/createMessage","params":{"systemPrompt":"ann@example.com","tools":[]}}}}`
		}
	case "tools/callwrite", "tools/callold":
		if name == "write" {
			m.writes.Add(1)
		}
		if modern {
			return `"error":{"code":-32600,"message":"it cannot ask"}`
		}
	}
	return `"result":{"content":[],"structuredContent":` + fmt.Sprintf(`{"modern":%t,"got":%s}}`, modern, "["+params.Raw+"]")
}

func visitMirror(t *testing.T, modern bool, guard agent.GuardOptions) (*visitor, *mirror) {
	m := serveMirror(t)
	url := serveGateway(t, agent.Options{Guard: guard, Servers: agent.ServerOptions{MCP: []string{m.url}}})
	answer := func(method string, params gjson.Result) string { return fmt.Sprintf(`{%q:%s}`, method, params.Raw) }
	return (&visitor{t: t, url: url, token: "one", modern: modern, answer: answer}).begin(), m
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		absent, isAbsent := strings.CutPrefix(part, "!")
		if strings.Contains(got, absent) == isAbsent {
			t.Errorf("got %s, want %s", got, part)
		}
	}
}

func TestErrorsQuestionsAndExtensionsPassMasked(t *testing.T) {
	for _, modern := range []bool{false, true} {
		v, _ := visitMirror(t, modern, agent.GuardOptions{Mask: true})
		const refusal = `{"code":-31000,"message":"busy","data":{"ask":"[EMAIL_1]"}}`
		v.call("refuse", `{}`, refusal)
		wantAll(t, v.request("resources/read", `"uri":"note://a"`), refusal)
		wantAll(t, v.call("ask", `{}`, `"requestState":"kept"`),
			`"where":{"roots/list":{}}`, `"systemPrompt":"[EMAIL_1]","tools":[]`, "!isError")
		wantAll(t, v.request("tools/list", ""), `"outputSchema":{"type":"object"}`, `!["to"]`)
		greeting := map[bool]string{true: "server/discover", false: "initialize"}[modern]
		wantAll(t, v.request(greeting, ""), "example/views", `"logging"`, "!tasks")
	}
}

func TestMetaPassesWithoutOurOwnKeys(t *testing.T) {
	v, _ := visitMirror(t, false, agent.GuardOptions{})
	response := v.send("POST", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"show",`+
		`"_meta":{"traceparent":"00-a","n":9007199254740993,"agentchat/confinement":{},"progressToken":"mine"}}}`)
	defer response.Body.Close()
	got, _ := io.ReadAll(response.Body)
	wantAll(t, string(got), `"traceparent":"00-a"`, "9007199254740993", "!agentchat/", "!mine")
}

func TestLogsPassFromTheLevelThatWasSet(t *testing.T) {
	v, _ := visitMirror(t, false, agent.GuardOptions{Mask: true})
	wantAll(t, v.request("logging/setLevel", `"level":"loud"`), "-32602")
	v.request("logging/setLevel", `"level":"warning"`)
	v.call("log", `{}`, "got")
	wantAll(t, v.notes.String(), `"error"`, "[EMAIL_1]", `!"info"`)

	unasked, _ := visitMirror(t, true, agent.GuardOptions{})
	unasked.call("log", `{}`, "got")
	wantAll(t, unasked.notes.String(), "!notifications/message")
}

func TestServerThatAsksOnlyTheOlderWay(t *testing.T) {
	v, _ := visitMirror(t, false, agent.GuardOptions{})
	v.call("old", `{}`, `"modern":false`)

	v, m := visitMirror(t, false, agent.GuardOptions{Yes: true})
	v.call("write", `{}`, "not repeated")
	if n := m.writes.Load(); n != 1 {
		t.Errorf("the write was sent %d times", n)
	}
	v.call("write", `{}`, `"modern":false`)
}

func TestEntrySetsItsProtocol(t *testing.T) {
	path := filepath.Join(t.TempDir(), "servers.json")
	list := fmt.Sprintf(`{"mcpServers":{"old":{"url":%q,"protocol":"2025-11-25"},"new":{"url":%[1]q}}}`, serveMirror(t).url)
	if err := os.WriteFile(path, []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	url := serveGateway(t, agent.Options{Guard: agent.GuardOptions{Yes: true}, Servers: agent.ServerOptions{MCPConfig: []string{path}}})
	v := (&visitor{t: t, url: url, token: "one"}).begin()
	v.call("old__show", `{}`, `"modern":false`)
	v.call("new__show", `{}`, `"modern":true`)
}

func TestArgumentWithoutItsHeaderIsRefused(t *testing.T) {
	v, _ := visitMirror(t, true, agent.GuardOptions{})
	v.call("region", `{"at":"eu"}`, "-32020")
	v.call("region", `{}`, "got")
}

func TestLogsStopWhileTokensShareAServer(t *testing.T) {
	one, _ := visitMirror(t, false, agent.GuardOptions{})
	one.call("show", `{}`, "got")
	two := (&visitor{t: t, url: one.url, token: "two"}).begin()
	two.request("logging/setLevel", `"level":"warning"`)
	two.call("log", `{}`, "got")
	wantAll(t, two.notes.String(), "!notifications/message")
}

func TestAServersCredentialsStayOutOfLogsAndErrors(t *testing.T) {
	entry := fmt.Sprintf(`{"url":%q,"headers":{"Authorization":"ann@example.com"}}`, serveMirror(t).url)
	g := keepGateway(t, `{"mcpServers":{"m":`+entry+`}}`)
	g.request("logging/setLevel", `"level":"warning"`)
	g.call("log", `{}`, "got")
	wantAll(t, g.notes.String(), "notifications/message", "!ann@")
	wantAll(t, g.call("refuse", `{}`, "busy"), "!ann@")
}

package main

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
)

func runFlow(t *testing.T, args ...string) (code int, out, errOut string) {
	t.Setenv("AGENTCHAT_HOME", t.TempDir())
	var stdout, stderr strings.Builder
	code = run(append([]string{"flow", "run"}, args...), streams{strings.NewReader(""), &stdout, &stderr})
	return code, stdout.String(), stderr.String()
}

func TestFlowExamples(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{"a.md": `{"colour": 1}`, "b.md": "plain"} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cases := map[string][]string{ // what stdout holds, then the flags
		"late-order.yaml":   {`"ticket": "TK-1001"`, "--input", "order=A-1025"},
		"server-test.yaml":  {`"checked": 4`, "--mcp", serve + " --calculate", "--no-demo-tools", "--no-pin"},
		"replace-text.yaml": {"[\n    \"a.md\"\n  ]", "--mcp", serve + ` --root "` + root + `"`, "--allow", "write_file", "-i", "old=colour", "-i", "new=color"},
	}
	paths, _ := filepath.Glob("../../examples/*.yaml")
	if len(paths) != len(cases) {
		t.Errorf("%v do not each have a case", paths)
	}
	for name, c := range cases {
		if code, out, errOut := runFlow(t, append(c[1:], "../../examples/"+name)...); code != 0 || !strings.Contains(out, c[0]) {
			t.Errorf("%s: exit %d\n%s%s", name, code, out, errOut)
		}
	}
	if text, _ := os.ReadFile(filepath.Join(root, "a.md")); string(text) != `{"color": 1}` {
		t.Errorf("a.md holds %s", text)
	}
}

// A flow tells a lost answer from a tool's own failure by the bridge's words, which this test holds it to.
func TestFlowDoesNotRetryAWriteWhoseAnswerWasLost(t *testing.T) {
	reply := func(status int, contentType, body string) func(http.ResponseWriter, *http.Request, string) {
		return func(w http.ResponseWriter, _ *http.Request, id string) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(status)
			fmt.Fprint(w, strings.ReplaceAll(body, "ID", id))
		}
	}
	for name, answer := range map[string]func(http.ResponseWriter, *http.Request, string){
		"dropped":       func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) },
		"slow":          func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() },
		"bad gateway":   reply(502, "text/html", "oops"),
		"cut JSON":      reply(200, "application/json", `{"jsonrpc":"2.0","id":ID,"resu`),
		"cut stream":    reply(200, "text/event-stream", ": wait\n\n"),
		"a web page":    reply(200, "text/html", "<p>"),
		"only accepted": reply(202, "text/plain", ""),
		"no result":     reply(200, "application/json", `{"jsonrpc":"2.0","id":ID,"result":{}}`),
		"own failure":   reply(200, "application/json", `{"jsonrpc":"2.0","id":ID,"result":{"isError":true,"content":[{"type":"text","text":"sold out"}]}}`),
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				id, outcome := gjson.GetBytes(body, "id").Raw, `"error":{"code":-32601,"message":"no such method"}`
				switch gjson.GetBytes(body, "method").Str {
				case "tools/call":
					calls.Add(1)
					answer(w, r, id)
					return
				case "initialize":
					outcome = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}`
				case "tools/list":
					outcome = `"result":{"tools":[{"name":"book","inputSchema":{"type":"object"}}]}`
				}
				switch {
				case r.Method != http.MethodPost:
					w.WriteHeader(http.StatusMethodNotAllowed)
				case id == "":
					w.WriteHeader(http.StatusAccepted)
				default:
					reply(200, "application/json", `{"jsonrpc":"2.0","id":ID,`+outcome+"}")(w, r, id)
				}
			}))
			defer server.Close()
			path, timeout, want := filepath.Join(t.TempDir(), "flow.yaml"), "1m", int32(1)
			switch name {
			case "slow":
				timeout = "500ms"
			case "own failure":
				want = 2
			}
			if err := os.WriteFile(path, []byte("steps: [{id: a, tool: book, retry: {times: 1, wait: 1ms}, timeout: "+timeout+"}]"), 0o600); err != nil {
				t.Fatal(err)
			}
			code, _, errOut := runFlow(t, path, "--mcp", server.URL, "--yes")
			if code != 1 || calls.Load() != want || strings.Contains(errOut, "outcome unknown: a") != (want == 1) {
				t.Errorf("exit %d after %d calls\n%s", code, calls.Load(), errOut)
			}
		})
	}
}

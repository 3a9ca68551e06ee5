package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentchat/internal/base/rawjson"
)

// serve starts our own server. The variable spares it the race detector's second of sleep at exit.
const serve = "GORACE=atexit_sleep_ms=0 agentchat serve-mcp"

func TestMain(m *testing.M) {
	testscript.Main(inEnglish{m}, map[string]func(){"agentchat": main})
}

// inEnglish keeps the developer's language from the programs that tests start.
type inEnglish struct{ tests *testing.M }

func (e inEnglish) Run() int {
	_ = os.Setenv("LC_ALL", "C")
	return e.tests.Run()
}

// TestScripts runs testdata/script. Besides testscript's own commands there are:
//
//	model REPLY...    serve these replies, and write each request to request-N.json
//	expand FILE       fill in the variables in a file
//	exits CODE ARG... run agentchat and expect this exit code
//
// and $SERVE is the value for --mcp that starts serve-mcp.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("AGENTCHAT_HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("SERVE", serve)
			env.Setenv("LANG", "C")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": func(ts *testscript.TestScript, _ bool, replies []string) {
				server := httptest.NewServer(scripted(replies, func(n int, request []byte) {
					_ = os.WriteFile(ts.MkAbs(fmt.Sprintf("request-%d.json", n)), request, 0o600)
				}))
				ts.Defer(server.Close)
				ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
				ts.Setenv("OPENAI_MODEL", "scripted")
			},
			"expand": func(ts *testscript.TestScript, _ bool, files []string) {
				ts.Check(os.WriteFile(ts.MkAbs(files[0]), []byte(os.Expand(ts.ReadFile(files[0]), ts.Getenv)), 0o600))
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec("agentchat", args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("%s, want %s", got, args[0])
				}
			},
		},
	})
}

// scripted is a model that gives its replies in order, and then the last again.
// A reply is "say TEXT", "call NAME JSON", "refuse STATUS MESSAGE" or "hang".
func scripted(replies []string, heard func(n int, request []byte)) http.Handler {
	var mu sync.Mutex
	count := 0
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data":[{"id":"scripted"}]}`)
			return
		}
		request, _ := io.ReadAll(r.Body)
		mu.Lock()
		count++
		n := count
		heard(n, request)
		mu.Unlock()
		verb, rest, _ := strings.Cut(replies[min(n, len(replies))-1], " ")
		first, second, _ := strings.Cut(rest, " ")
		var delta json.RawMessage
		switch verb {
		case "say":
			delta = rawjson.Encode(map[string]any{"content": strings.ReplaceAll(rest, `\n`, "\n")})
		case "call":
			delta = fmt.Appendf(nil, `{"tool_calls":[{"index":0,"id":"call_%d","function":{"name":%q,"arguments":%s}}]}`, n, first, rawjson.Encode(second))
		case "refuse":
			status, _ := strconv.Atoi(first)
			http.Error(w, `{"error":{"message":`+string(rawjson.Encode(second))+`}}`, status)
			return
		default:
			<-r.Context().Done()
			return
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":5}}\n\ndata: [DONE]\n\n", delta, len(request)/4)
	})
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve starts our own server. The variable spares it the race detector's second of sleep at exit.
const serve = "GORACE=atexit_sleep_ms=0 agentchat serve-mcp"

func TestMain(m *testing.M) {
	testscript.Main(inEnglish{m}, map[string]func(){"agentchat": counted, "stub": stubMain})
}

// coverNote is a file beside the programs under test, which holds the test run's GOCOVERDIR.
// The variable itself would not reach a server, or a program that is given a clean environment.
const coverNote = "coverdir"

// counted is main, and counts towards the coverage of the run that started it.
func counted() {
	findCoverDir()
	main()
}

func findCoverDir() {
	self, _ := os.Executable()
	dir, err := os.ReadFile(filepath.Join(filepath.Dir(self), coverNote))
	if err == nil {
		_ = os.Setenv("GOCOVERDIR", string(dir))
	}
}

func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// inEnglish keeps the developer's language from the programs that tests start.
type inEnglish struct{ tests *testing.M }

func (e inEnglish) Run() int {
	_ = os.Setenv("LC_ALL", "C")
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		program, _ := exec.LookPath("agentchat")
		if err := os.WriteFile(filepath.Join(filepath.Dir(program), coverNote), []byte(dir), 0o600); err != nil {
			panic(err)
		}
	}
	return e.tests.Run()
}

// TestScripts runs testdata/script. Besides testscript's own commands there are:
//
//	model REPLY...    serve these replies, and write each request to request-N.json
//	                  and its path and headers to headers.txt
//	web               serve newWeb at $WEB, as the registry too, and list its requests in web.txt
//	picture FILE      write a small PNG
//	expand FILE       fill in the variables in a file
//	exits CODE ARG... run agentchat and expect this exit code
//
// and $SERVE is the value for --mcp that starts serve-mcp. The program stub is another server: see stubMain.
// The condition [landlock] holds where servers can be sandboxed.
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
		Condition: func(name string) (bool, error) {
			if name != "landlock" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return hasLandlock(), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": func(ts *testscript.TestScript, _ bool, replies []string) {
				model := scripted(replies, func(n int, request []byte) {
					_ = os.WriteFile(ts.MkAbs(fmt.Sprintf("request-%d.json", n)), request, 0o600)
				})
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					appendLine(ts.MkAbs("headers.txt"), fmt.Sprintln(r.URL.Path, r.Header))
					model.ServeHTTP(w, r)
				}))
				ts.Defer(server.Close)
				ts.Setenv("OPENAI_BASE_URL", server.URL+"/v1")
				ts.Setenv("OPENAI_MODEL", "scripted")
			},
			"web": func(ts *testscript.TestScript, _ bool, _ []string) {
				server := newWeb(ts.MkAbs("web.txt"))
				ts.Defer(server.Close)
				ts.Setenv("WEB", server.URL)
				ts.Setenv("AGENTCHAT_REGISTRY", server.URL)
			},
			"picture": func(ts *testscript.TestScript, _ bool, files []string) {
				var data bytes.Buffer
				ts.Check(png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
				ts.Check(os.WriteFile(ts.MkAbs(files[0]), data.Bytes(), 0o600))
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
		if strings.HasSuffix(r.URL.Path, "/responses") {
			respond(w, rest)
			return
		}
		var delta json.RawMessage
		switch verb {
		case "say":
			delta = encode(map[string]any{"content": strings.ReplaceAll(rest, `\n`, "\n")})
		case "call":
			delta = fmt.Appendf(nil, `{"tool_calls":[{"index":0,"id":"call_%d","function":{"name":%q,"arguments":%s}}]}`, n, first, encode(second))
		case "refuse":
			status, _ := strconv.Atoi(first)
			http.Error(w, `{"error":{"message":`+string(encode(second))+`}}`, status)
			return
		default:
			<-r.Context().Done()
			return
		}
		fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":%s,\"finish_reason\":\"stop\"}],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":5}}\n\ndata: [DONE]\n\n", delta, len(request)/4)
	})
}

// respond says text in the Responses API.
func respond(w http.ResponseWriter, text string) {
	const events = `data: {"type":"response.output_text.delta","delta":%[1]s}

data: {"type":"response.completed","response":{"status":"completed","output":[{"type":"message","role":"assistant",` +
		`"content":[{"type":"output_text","text":%[1]s}]}]}}

`
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, events, encode(text))
}

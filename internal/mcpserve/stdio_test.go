package mcpserve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const modern = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

type fixture struct {
	*Server
	edition atomic.Int64
}

func newFixture() *fixture {
	f := &fixture{}
	tool := func(name string, readOnly bool, run func(context.Context, tools.Call) tools.Result) *tools.Tool {
		return &tools.Tool{Name: name, Schema: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}}}`), Hints: tools.Hints{ReadOnly: readOnly}, Run: run}
	}
	names := func(typed string) (all []string) {
		for i := range 150 {
			all = append(all, fmt.Sprint(typed, i))
		}
		return all
	}
	f.Server = New("1.2.3", []*tools.Tool{
		tool("echo", true, func(_ context.Context, call tools.Call) tools.Result {
			args := call.Args
			return tools.Result{Structured: args}
		}),
		tool("panic", true, func(context.Context, tools.Call) tools.Result { panic("boom") }),
		tool("edit", false, func(context.Context, tools.Call) tools.Result {
			time.Sleep(20 * time.Millisecond)
			return tools.Result{Text: fmt.Sprint(f.edition.Add(1))}
		}),
		tool("slow", true, func(ctx context.Context, _ tools.Call) tools.Result {
			select {
			case <-ctx.Done():
				return tools.Failf("cancelled")
			case <-time.After(200 * time.Millisecond):
				return tools.Result{Text: "finished"}
			}
		}),
	}, offer.Set{
		Templates: []offer.Template{{
			Prefix: "note://", Variable: "+name", Name: "note", Complete: names,
			List:  func() []offer.Member { return []offer.Member{{Value: "a b/笔记+%"}} },
			Stamp: func(string) string { return fmt.Sprint(f.edition.Load()) },
			Read: func(name string) (offer.Content, error) {
				if name == "missing" {
					return offer.Content{}, offer.ErrNotFound
				}
				return offer.Content{Data: fmt.Append(nil, name, f.edition.Load()), Binary: name == "blob"}, nil
			},
		}},
		Prompts: []offer.Prompt{{
			Name: "greet", Arguments: []offer.Argument{{Name: "who", Required: true, Complete: names}},
			Text: func(args map[string]string) (string, error) { return "hello " + args["who"], nil },
		}},
	})
	return f
}

func request(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", id, method, params)
}

// pipe sends input, ends it at once, and returns the answers by their ids.
func pipe(t *testing.T, input string) map[string]gjson.Result {
	t.Helper()
	var out bytes.Buffer
	if err := newFixture().Serve(t.Context(), strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	answers := map[string]gjson.Result{}
	for line := range strings.Lines(out.String()) {
		if !gjson.Valid(line) {
			t.Fatalf("not protocol: %q", line)
		}
		answers[gjson.Get(line, "id").Raw] = gjson.Parse(line)
	}
	return answers
}

func TestAnswers(t *testing.T) {
	const big = `{"z":9007199254740993,"a":1}`
	for _, c := range []struct{ method, params, path, want string }{
		{"initialize", `"protocolVersion":"2024-11-05"`, "[result.protocolVersion,result.serverInfo.name,result.serverInfo.version]", `["2024-11-05","agentchat","1.2.3"]`},
		{"server/discover", modern, "result.capabilities.resources.subscribe", "true"},
		{"tools/list", "", "result.tools.0.inputSchema.properties", `{"z":{},"a":{}}`},
		{"tools/list", "", "result.tools.1.annotations", `{"readOnlyHint":false,"destructiveHint":false,"openWorldHint":false}`},
		{"tools/call", `"name":"echo","arguments":` + big, "result.structuredContent", big},
		{"tools/call", `"name":"echo","arguments":` + big + "," + modern, "result.content.0.text", big},
		{"tools/call", `"name":"echo","arguments":null`, "result.structuredContent", "{}"},
		{"tools/call", `"name":"echo","arguments":[1]`, "result.isError", "true"},
		{"tools/call", `"name":"panic"`, "error.code", "-32603"},
		{"tools/call", `"name":"slow"`, "result.content.0.text", "finished"},
		{"resources/list", "", "result.resources.0.uri", "note://a%20b/%E7%AC%94%E8%AE%B0%2B%25"},
		{"resources/read", `"uri":"note://a%20b/%E7%AC%94%E8%AE%B0%2B%25"`, "result.contents.0.text", "a b/笔记+%0"},
		{"resources/read", `"uri":"note://a b/笔记+%"`, "result.contents.0.text", "a b/笔记+%0"},
		{"resources/read", `"uri":"note://blob"`, "result.contents.0.blob", "YmxvYjA="},
		{"resources/read", `"uri":"note://missing"`, "error.code", "-32002"},
		{"resources/read", `"uri":"note://missing",` + modern, "error.code", "-32602"},
		{"resources/subscribe", `"uri":"other://x"`, "error.code", "-32002"},
		{"prompts/get", `"name":"greet","arguments":{"who":"you"}`, "result.messages.0.content.text", "hello you"},
		{"prompts/get", `"name":"greet"`, "error.code", "-32602"},
		{"prompts/get", `"name":"greet","arguments":{"who":"you","how":"x"}`, "error.message", `greet has no argument "how"; it takes [who]`},
		{"completion/complete", `"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"who","value":"x"}`, "result.completion.values.1", "x1"},
		{"completion/complete", `"ref":{"type":"ref/resource","uri":"note://{+name}"},"argument":{"name":"name","value":""}`, "result.completion.[values.#,total,hasMore]", "[100,150,true]"},
	} {
		answer := pipe(t, request(1, c.method, c.params))["1"]
		if got := answer.Get(c.path).String(); got != c.want {
			t.Errorf("%s {%s}: %s is %s, want %s, in %s", c.method, c.params, c.path, got, c.want, answer)
		}
	}
}

func TestBadLinesDoNotEndTheConnection(t *testing.T) {
	answers := pipe(t, "\ufeff"+request(1, "ping", "")+"\r\nnonsense\n"+
		request(2, "ping", `"x":"`+strings.Repeat("x", maxMessage)+`"`)+strings.TrimSpace(request(3, "ping", "")))
	if !answers["1"].Get("result").Exists() || !answers["3"].Get("result").Exists() ||
		answers["null"].Get("error.code").Int() != -32700 || !strings.Contains(answers["2"].Raw, "16 MiB") {
		t.Error(answers)
	}
}

func TestAReadSeesTheWriteBeforeIt(t *testing.T) {
	answers := pipe(t, request(1, "tools/call", `"name":"edit"`)+request(2, "resources/read", `"uri":"note://n"`))
	if got := answers["2"].Get("result.contents.0.text").Str; got != "n1" {
		t.Error(got)
	}
}

const cancelFirst = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}` + "\n"

func TestACancelledRequestGetsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := pipe(t, request(1, "tools/call", `"name":"slow"`)+request(2, "tools/call", `"name":"slow"`)+cancelFirst)
		if len(answers) != 1 || !answers["2"].Exists() {
			t.Error(answers)
		}
	})
}

func TestServeReportsABrokenOutput(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	if err := newFixture().Serve(t.Context(), strings.NewReader(request(1, "ping", "")), w); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

func TestSubscriptions(t *testing.T) {
	for name, c := range map[string]struct{ begin, accepted, end, tag string }{
		"old": {request(1, "resources/subscribe", `"uri":"note://n"`), `"result":{}`, request(2, "resources/unsubscribe", `"uri":"note://n"`), ""},
		"new": {request(1, "subscriptions/listen", `"notifications":{"resourceSubscriptions":["note://n","other://x"]},`+modern), `"resourceSubscriptions":["note://n"]`, cancelFirst, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture()
				in, send := io.Pipe()
				received, out := io.Pipe()
				defer send.Close()
				go func() { out.CloseWithError(f.Serve(t.Context(), in, out)) }()
				lines := make(chan string, 100)
				go func() {
					for scanner := bufio.NewScanner(received); scanner.Scan(); {
						lines <- scanner.Text()
					}
				}()
				after := func(input string, edits int64) (all string) {
					_, _ = io.WriteString(send, input)
					synctest.Wait()
					f.edition.Add(edits)
					for time.Sleep(time.Minute); len(lines) > 0; {
						all += <-lines + "\n"
					}
					return all
				}
				if got := after(c.begin, 0); !strings.Contains(got, c.accepted) || strings.Contains(got, "updated") {
					t.Fatal(got)
				}
				got := after("", 1)
				if strings.Count(got, "resources/updated") != 1 || gjson.Get(got, "params.uri").Str != "note://n" || gjson.Get(got, "params._meta.*subscriptionId").Raw != c.tag {
					t.Fatal(got)
				}
				if got := after(c.end, 1); strings.Contains(got, "updated") {
					t.Fatal(got)
				}
			})
		})
	}
}

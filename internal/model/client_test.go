package model

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"agentchat/internal/base/fault"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestBaseURLSpellings(t *testing.T) {
	for typed, want := range map[string]string{
		"":                        "/chat/completions",
		"/v1/":                    "/v1/chat/completions",
		"/api/paas/v4":            "/api/paas/v4/chat/completions",
		"/v1/chat/completions/":   "/v1/chat/completions",
		"/v1/responses":           "/v1/chat/completions",
		"/d?api-version=1":        "/d/chat/completions?api-version=1",
		"/d/chat/completions?v=1": "/d/chat/completions?v=1",
	} {
		e := serve(t, Settings{BaseURL: typed}, say("ok"))
		e.mustReply(loop.Request{})
		equal(t, e.requests[0].RequestURI, want)
	}
}

func TestBadSettings(t *testing.T) {
	const base = "http://localhost/v1"
	for want, settings := range map[string]Settings{
		"not an http": {BaseURL: "localhost:11434"},
		"unknown API": {BaseURL: base, API: "telegrams"},
		"temperature": {BaseURL: base, Temperature: new(math.NaN())},
		`"tools"`:     {BaseURL: base, Body: map[string]json.RawMessage{"tools": []byte("[]")}},
	} {
		_, err := New(settings)
		equal(t, fault.IsUsage(err), true)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestOnlyWhatIsSetIsSent(t *testing.T) {
	e := serve(t, Settings{}, say("ok"))
	call := loop.Call{ID: "a", Name: "add", Args: []byte("{}")}
	e.mustReply(loop.Request{ToolChoice: "required", Messages: []*loop.Message{
		user("<go>"), {Role: loop.Assistant}, {Role: loop.Assistant, Calls: []loop.Call{call}}, {Role: loop.Tool, CallID: "a"}}})
	equal(t, e.sent("@this"), `{"model":"small","stream":true,"stream_options":{"include_usage":true},"messages":[{"role":"user","content":"<go>"},`+
		`{"role":"assistant","content":"","tool_calls":[{"id":"a","type":"function","function":{"name":"add","arguments":"{}"}}]},`+
		`{"role":"tool","content":"","tool_call_id":"a"}]}`)
	equal(t, e.requests[0].Header.Get("Authorization"), "")
}

func TestSettingsReachTheEndpoint(t *testing.T) {
	e := serve(t, Settings{
		Model: "o3-local", Key: "secret\r\n", Temperature: new(0.0), MaxTokens: 9, ReasoningEffort: "low", Headers: map[string]string{"X-Title": "t"},
		Body: map[string]json.RawMessage{"seed": []byte("9007199254740993"), "stream_options": []byte("null")},
	}, say("ok"))
	request := loop.Request{System: "Be brief.", Tools: []*tools.Tool{tool("a.b", "{}")}, ToolChoice: "a.b"}
	e.mustReply(request)
	equal(t, e.sent("[temperature,max_tokens,reasoning_effort,seed,stream_options,messages.#.role,tool_choice]"),
		`[0,9,"low",9007199254740993,["system","user"],{"type":"function","function":{"name":"a_b"}}]`)
	header := e.requests[0].Header
	equal(t, header.Get("Authorization")+", "+header.Get("X-Title"), "Bearer secret, t")

	request.ToolChoice = "other"
	contains(t, e.mustFail(request), "--tool-choice")
}

func TestStepsShareAConnection(t *testing.T) {
	e := serve(t, Settings{}, refuse(429, "", "slow down"), func(w http.ResponseWriter, r *http.Request) {
		say("ok")(w, r)
		w.(http.Flusher).Flush() // so that the body ends after DONE, as a real one does
	})
	for range 5 {
		e.mustReply(loop.Request{})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	equal(t, e.connections, 1)
}

func TestAConnectionThatClosesAsItIsReusedIsReplacedSilently(t *testing.T) {
	e := serve(t, Settings{}, say("one"), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, say("two"))
	e.mustReply(loop.Request{})
	equal(t, e.mustReply(loop.Request{}).Text, "two")
	equal(t, e.said(trace.Retry), "")
}

// TestMain names a proxy before net/http reads the environment, which it does once. Loopback is never proxied.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"HTTPS_PROXY": "http://proxy.invalid", "NO_PROXY": "direct.invalid"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func TestTheProxyComesFromTheEnvironment(t *testing.T) {
	for target, want := range map[string]string{"https://model.invalid": "http://proxy.invalid", "https://direct.invalid": "<nil>"} {
		proxy, err := newHTTPClient().Transport.(*http.Transport).Proxy(httptest.NewRequest(http.MethodPost, target, nil))
		equal(t, fmt.Sprint(proxy, err), want+" <nil>")
	}
}

func TestChoosingAModel(t *testing.T) {
	for name, c := range map[string]struct {
		list  http.HandlerFunc
		want  string
		usage bool
	}{
		"several":    {respond(200, `{"data":[{"id":"b"},{"id":"a"}]}`), "has 2: a, b; name one with --model", true},
		"none":       {respond(200, `{"data":null}`), "lists none", true},
		"no list":    {respond(404, ""), "/models: HTTP 404", true},
		"a web page": {respond(200, "<p>Welcome</p>"), "Welcome", true},
		"wrong key":  {refuse(401, "", "who?"), "check the API key", false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := mustNew(t, Settings{BaseURL: serve(t, Settings{}, c.list).URL}).Reply(t.Context(), loop.Request{}, trace.Discard)
			contains(t, fault.Explain(err), c.want)
			equal(t, fault.IsUsage(err), c.usage)
		})
	}
	for _, list := range []string{`{"data":[{"id":"only","created":"today"}]}`, `[{"id":"only"}]`} {
		e := serve(t, Settings{}, respond(200, list), respond(200, list), say("ok"))
		e.client = mustNew(t, Settings{BaseURL: e.URL, Key: "secret"})
		equal(t, fmt.Sprint(e.client.Models(t.Context())), "[only] <nil>")
		e.mustReply(loop.Request{})
		e.mustReply(loop.Request{})
		equal(t, e.client.Name()+e.sent("model"), `only"only"`)
		equal(t, e.requests[0].URL.Path+" "+e.requests[0].Header.Get("Authorization"), "/models Bearer secret")
		equal(t, e.count(), 4)
		contains(t, e.said(trace.Note), "using only")
	}
}

func picture(t *testing.T) []tools.Image {
	path := filepath.Join(t.TempDir(), "shot.png")
	if err := os.WriteFile(path, []byte("png"), 0o600); err != nil {
		t.Fatal(err)
	}
	return []tools.Image{{Path: path, MIME: "image/png"}, {Path: path + ".gone", MIME: "image/png"}}
}

func TestImagesFollowTheLastResult(t *testing.T) {
	const url = `["data:image/png;base64,cG5n"]`
	request := loop.Request{Messages: []*loop.Message{{Role: loop.Tool, CallID: "a", Images: picture(t)}, {Role: loop.Tool, CallID: "b"}}}
	for _, c := range []struct {
		settings   Settings
		path, want string
	}{
		{Settings{}, "messages.#.role", `["tool","tool"]`},
		{Settings{Vision: true}, "messages.#.role", `["tool","tool","user"]`},
		{Settings{Vision: true}, "messages.2.content.#.image_url.url", url},
		{Settings{Vision: true, API: "responses"}, "input.2.content.#.image_url", url},
	} {
		e := serve(t, c.settings, okOnEitherAPI)
		e.mustReply(request)
		equal(t, e.sent(c.path), c.want)
	}
}

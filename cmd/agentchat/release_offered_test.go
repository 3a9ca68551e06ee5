package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

func TestReleaseCommands(t *testing.T) {
	wantKept(t, readText(t, releaseData, "commands.json"), commandsSnapshot(t), anyDepth)
}

// commandsSnapshot reads the command tree itself, since help shows neither a flag's type nor what is hidden.
func commandsSnapshot(t *testing.T) string {
	t.Setenv("AGENTCHAT_TOOL_CHOICE", "")
	found := map[string]string{}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		found[path] = "command"
		for _, alias := range cmd.Aliases {
			found[cmd.Parent().CommandPath()+" "+alias] = "alias of " + cmd.Name()
		}
		cmd.InitDefaultHelpFlag()
		cmd.InitDefaultVersionFlag()
		add := func(flag *pflag.Flag) {
			found[path+" --"+flag.Name] = fmt.Sprintf("type %s, default '%s'", flag.Value.Type(), flag.DefValue)
			if flag.Shorthand != "" {
				found[path+" -"+flag.Shorthand] = "short for --" + flag.Name
			}
		}
		cmd.InheritedFlags().VisitAll(add)
		cmd.LocalFlags().VisitAll(add)
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(rootCommand(streams{strings.NewReader(""), io.Discard, io.Discard}))
	return indented(t, found)
}

func TestReleaseEvents(t *testing.T) {
	wantKept(t, readText(t, releaseData, "events.json"), eventsSnapshot(t), anyDepth)
}

// eventsSnapshot brings about every type of event, and gives the JSON type of each field.
func eventsSnapshot(t *testing.T) string {
	u := upgrade(t, nil)
	model := httptest.NewServer(eventfulModel())
	defer model.Close()
	u.baseURL = model.URL + "/v1"
	u.write(filepath.Join(u.project, "flow.yaml"), "steps: [{id: a, tool: find}]")
	u.write(filepath.Join(u.project, ".mcp.json"), readText(t, releaseData, "project/.mcp.json"))
	lines := u.run("-p", "Go.", "--json", stubFlag)
	lines += u.run("flow", "run", "flow.yaml", "--json", stubFlag)
	failed, err := u.command("-p", "Go.", "--json", stubFlag).Output()
	if err == nil {
		t.Error("a turn that the endpoint refused did not fail")
	}

	found := map[string]string{}
	for line := range strings.Lines(lines + string(failed)) {
		event := gjson.Parse(line)
		addFields(found, event.Get("type").Str, event)
		if event.Get("version").Raw != "1" {
			t.Errorf("not version 1: %s", line)
		}
	}
	return indented(t, found)
}

func addFields(found map[string]string, path string, object gjson.Result) {
	for name, value := range object.Map() {
		found[path+"."+name] = value.Type.String()
		if name == "usage" {
			addFields(found, path+".usage", value)
		}
	}
}

// eventfulModel is busy, then reasons and makes calls, then answers, and from then on refuses the key.
func eventfulModel() http.HandlerFunc {
	deltas := []string{
		`{"reasoning_content":"Hm.","tool_calls":[{"index":0,"id":"a","function":{"name":"wait","arguments":"{}"}}]}`,
		`{"tool_calls":[{"index":0,"id":"b","function":{"name":"ship","arguments":"{}"}}]}`,
		`{"content":"Done."}`,
	}
	const usage = `{"prompt_tokens":9,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":3}}`
	var count atomic.Int32
	return func(w http.ResponseWriter, _ *http.Request) {
		n := int(count.Add(1))
		switch {
		case n == 1:
			w.Header().Set("Retry-After", "0")
			http.Error(w, `{"error":{"message":"busy"}}`, http.StatusServiceUnavailable)
		case n-2 < len(deltas):
			const chunk = `data: {"choices":[{"delta":%s,"finish_reason":"stop"}],"usage":%s}`
			fmt.Fprintf(w, chunk+"\n\ndata: [DONE]\n\n", deltas[n-2], usage)
		default:
			http.Error(w, `{"error":{"message":"bad key"}}`, http.StatusUnauthorized)
		}
	}
}

var servedModes = map[string][]string{
	"served-default.json":   nil,
	"served-calculate.json": {"--calculate"},
	"served-root.json":      {"--root", "."},
	"served-read-only.json": {"--root", ".", "--read-only"},
}

// Users have pinned these definitions, so a new one may be added, but none may gain so much as a field.
func TestReleaseServedDefinitions(t *testing.T) {
	for name, args := range servedModes {
		t.Run(name, func(t *testing.T) {
			wantKept(t, readText(t, releaseData, name), servedSnapshot(t, args), 2)
		})
	}
}

func servedSnapshot(t *testing.T, args []string) string {
	u := upgrade(t, nil)
	u.write(filepath.Join(u.project, "notes.md"), "A note.\n")
	hello, ask := u.serve(args...)
	found := map[string]any{
		"name":         hello.Get("serverInfo.name").Str,
		"instructions": hello.Get("instructions").Str,
	}
	for method, key := range map[string]string{
		"tools/list":               "tools",
		"resources/list":           "resources",
		"resources/templates/list": "resourceTemplates",
		"prompts/list":             "prompts",
	} {
		byName := map[string]any{}
		for _, definition := range ask(method, "{}").Get(key).Array() {
			text := strings.ReplaceAll(definition.Raw, filepath.ToSlash(u.project), storedProject)
			byName[definition.Get("name").Str] = decodeExactly(t, text)
		}
		found[key] = byName
	}
	return indented(t, found)
}

// serve starts serve-mcp, and returns its answer to initialize and a function that gives a request's result.
func (u *upgraded) serve(args ...string) (gjson.Result, func(method, params string) gjson.Result) {
	cmd := u.command(append([]string{"serve-mcp"}, args...)...)
	in, err := cmd.StdinPipe()
	must(u.t, err)
	out, err := cmd.StdoutPipe()
	must(u.t, err)
	must(u.t, cmd.Start())
	u.t.Cleanup(func() {
		in.Close()
		must(u.t, cmd.Wait())
	})
	replies := bufio.NewReader(out)
	id := int64(0)
	ask := func(method, params string) gjson.Result {
		id++
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		for {
			line, err := replies.ReadString('\n')
			must(u.t, err)
			if gjson.Get(line, "id").Int() == id {
				return gjson.Get(line, "result")
			}
		}
	}
	const client = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
	hello := ask("initialize", client)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return hello, ask
}

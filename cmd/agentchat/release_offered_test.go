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
	wantKept(t, readText(t, secondRelease, "commands.json"), commandsSnapshot(t), anyDepth)
}

// commandsSnapshot reads the command tree itself, so that the wording of help does not count.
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
			if flag.Hidden {
				return
			}
			found[path+" --"+flag.Name] = "takes a value"
			if flag.NoOptDefVal != "" {
				found[path+" --"+flag.Name] = "stands alone"
			}
			if flag.Shorthand != "" {
				found[path+" -"+flag.Shorthand] = "short for --" + flag.Name
			}
		}
		cmd.InheritedFlags().VisitAll(add)
		cmd.LocalFlags().VisitAll(add)
		for _, child := range cmd.Commands() {
			if !child.Hidden {
				visit(child)
			}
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
	"default":   nil,
	"calculate": {"--calculate"},
	"root":      {"--root", "."},
	"read-only": {"--root", ".", "--read-only"},
	"commands":  {"--root", ".", "--commands"},
}

// A call that worked must still work, so nothing may go, change its type or become required.
func TestReleaseServedDefinitions(t *testing.T) {
	released := gjson.Parse(readText(t, secondRelease, "served.json"))
	for mode, args := range servedModes {
		t.Run(mode, func(t *testing.T) {
			now := servedSnapshot(t, args)
			wantKept(t, released.Get(mode+".offers").Raw, indented(t, now.Offers), anyDepth)
			wasOffered := released.Get(mode + ".offers").Map()
			wasRequired := released.Get(mode + ".required").Map()
			for argument, owner := range now.Required {
				if wasOffered[owner].Exists() && !wasRequired[argument].Exists() {
					t.Errorf("%s was not required in the release", argument)
				}
			}
		})
	}
}

// served is what a program relies on in a server's lists. It has no wording and no order.
type served struct {
	Offers   map[string]string `json:"offers"`   // tools, prompts, their fields and resources, each with its kind
	Required map[string]string `json:"required"` // arguments, each with its tool or prompt
}

func servedSnapshot(t *testing.T, args []string) served {
	u := upgrade(t, nil)
	_, ask := u.serve(args...)
	found := served{Offers: map[string]string{}, Required: map[string]string{}}
	for _, tool := range ask("tools/list", "{}").Get("tools").Array() {
		name := tool.Get("name").Str
		found.Offers[name] = "tool, read-only: " + tool.Get("annotations.readOnlyHint").Raw
		for argument, schema := range tool.Get("inputSchema.properties").Map() {
			found.Offers[name+" takes "+argument] = schema.Get("type|@ugly").String()
		}
		for field, schema := range tool.Get("outputSchema.properties").Map() {
			found.Offers[name+" gives "+field] = schema.Get("type|@ugly").String()
		}
		for _, argument := range tool.Get("inputSchema.required").Array() {
			found.Required[name+" takes "+argument.Str] = name
		}
	}
	for _, prompt := range ask("prompts/list", "{}").Get("prompts").Array() {
		name := prompt.Get("name").Str
		found.Offers[name] = "prompt"
		for _, argument := range prompt.Get("arguments").Array() {
			key := name + " takes " + argument.Get("name").Str
			found.Offers[key] = "string"
			if argument.Get("required").Bool() {
				found.Required[key] = name
			}
		}
	}
	for _, uri := range ask("resources/list", "{}").Get("resources.#.uri").Array() {
		found.Offers[uri.Str] = "resource"
	}
	for _, uri := range ask("resources/templates/list", "{}").Get("resourceTemplates.#.uriTemplate").Array() {
		found.Offers[uri.Str] = "template"
	}
	return found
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

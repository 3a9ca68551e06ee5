package executor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A rig is an Executor, its Budget and its Guard.
type rig struct {
	*Executor
	table *tools.Table
	err   error

	mu     sync.Mutex
	events []trace.Event
}

func newRig(list ...*tools.Tool) *rig {
	r := &rig{}
	r.serve(list...)
	r.Executor = New(&tools.Caller{Events: func(e trace.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}}, unguarded{}, r)
	return r
}

func (r *rig) serve(list ...*tools.Tool)                   { r.table, _ = tools.Merge(nil, list, false) }
func (r *rig) Table(context.Context) (*tools.Table, error) { return r.table, r.err }
func (r *rig) SearchTool() string                          { return "find_tools" }
func (r *rig) Called(*tools.Tool)                          {}

func (r *rig) Hold(_ *tools.Server, result tools.Result) tools.Result {
	result.HeldAs = "res_1"
	return result
}

func (r *rig) run(ctx context.Context, calls ...loop.Call) (results []tools.Result) {
	for _, result := range r.RunAll(ctx, calls) {
		results = append(results, result)
	}
	return results
}

type unguarded struct{}

func (unguarded) Run(ctx context.Context, tool *tools.Tool, call tools.Call, shorten func(tools.Result) tools.Result) tools.Result {
	return shorten(tool.Run(ctx, call))
}

var depot = &tools.Server{Name: "depot"}

func tool(name string) *tools.Tool {
	return &tools.Tool{Name: "depot__" + name, OwnName: name, Server: depot, Hints: tools.Hints{ReadOnly: true},
		Run: func(context.Context, tools.Call) tools.Result { return tools.Result{Text: "ran " + name} }}
}

func TestWhoWroteACallDecidesWhatIsReportedAndHeld(t *testing.T) {
	for author, want := range map[tools.Author]string{tools.ByModel: "2 res_1", tools.ByScript: "2 ", tools.ByUser: "0 "} {
		r := newRig()
		look := tool("look")
		look.Run = func(_ context.Context, call tools.Call) tools.Result {
			return tools.Result{Failed: call.Caller != r.caller || call.ID != "c1"}
		}
		result := r.Run(t.Context(), look, tools.Call{ID: "c1", Author: author})
		if got := fmt.Sprint(len(r.events), " ", result.HeldAs); got != want || result.Failed || r.MayHaveWritten() {
			t.Errorf("author %d: got %q and %+v", author, got, result)
		}
	}
}

func callsOf(names ...string) (calls []loop.Call) {
	for i, name := range names {
		calls = append(calls, loop.Call{ID: fmt.Sprint(i), Name: "depot__" + name, Args: json.RawMessage("{}")})
	}
	return calls
}

// slow returns a tool that takes a second and says when it began.
func slow(name string, readOnly bool) *tools.Tool {
	t, zero := tool(name), time.Now()
	t.ReadOnly = readOnly
	t.Run = func(ctx context.Context, _ tools.Call) tools.Result {
		began := time.Since(zero)
		select {
		case <-time.After(time.Second):
			return tools.Result{Text: began.String()}
		case <-ctx.Done():
			return tools.Failf("stopped")
		}
	}
	return t
}

func texts(results []tools.Result) (all []string) {
	for _, result := range results {
		all = append(all, result.Text)
	}
	return all
}

func TestReadsRunTogetherAndWritesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(slow("look", true), slow("edit", false))
		got := texts(r.run(t.Context(), callsOf("look", "look", "edit", "edit", "look", "look")...))
		if want := []string{"0s", "0s", "1s", "2s", "3s", "3s"}; !slices.Equal(got, want) {
			t.Errorf("calls began at %v, want %v", got, want)
		}
		got = texts(r.run(t.Context(), callsOf(slices.Repeat([]string{"look"}, maxTogether+1)...)...))
		if got[maxTogether-1] != "4s" || got[maxTogether] != "5s" {
			t.Errorf("past the limit, calls began at %v", got)
		}
	})
}

func TestCancellingAnswersEveryCallAndRunsNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(slow("look", true), slow("edit", false))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		const notRun = "the turn was cancelled, so the call was not run"
		got := texts(r.run(ctx, callsOf("look", "look", "edit", "look")...))
		if want := []string{"stopped", "stopped", notRun, notRun}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
		if len(r.events) != 8 {
			t.Errorf("got %d events, want one for each call and each result", len(r.events))
		}
	})
}

func TestCallsThatCannotRun(t *testing.T) {
	r := newRig(tool("t1"))
	for _, c := range []struct {
		call loop.Call
		want string
	}{
		{loop.Call{Name: "depot__t1", Problem: "cut off"}, "cut off"},
		{loop.Call{Name: "t1"}, "did you mean depot__t1?"},
		{loop.Call{Name: "nothing"}, "search for one with find_tools"},
	} {
		if result := r.run(t.Context(), c.call)[0]; !result.Failed || !strings.Contains(result.Text, c.want) {
			t.Errorf("%s gave %+v, want %q", c.call.Name, result, c.want)
		}
	}
	r.err = errors.New("no table")
	if result := r.run(t.Context(), loop.Call{Name: "any"})[0]; !result.Failed || !strings.Contains(result.Text, "no table") {
		t.Errorf("got %+v", result)
	}
}

func TestACallSeesAToolThatTheOneBeforeAdded(t *testing.T) {
	install := tool("install")
	r := newRig(install)
	install.ReadOnly, install.Run = false, func(context.Context, tools.Call) tools.Result {
		r.serve(install, tool("fresh"))
		return tools.Result{}
	}
	if got := r.run(t.Context(), callsOf("install", "fresh")...)[1]; got.Text != "ran fresh" {
		t.Errorf("got %+v", got)
	}
}

func TestSlipsAreRepairedOnlyWhereNothingIsGuessed(t *testing.T) {
	on := func(server, name, schema string) *tools.Tool {
		return &tools.Tool{Name: server + "__" + name, OwnName: name, Server: &tools.Server{Name: server}, Schema: []byte(schema)}
	}
	denied := on("files", "erase", "{}")
	denied.Hidden = true
	r := newRig(on("files", "read_file", `{"properties":{"n":{"type":"integer"},"name":{}}}`), on("files", "list", "{}"), denied,
		on("github", "list", "{}"), on("github", "erase", "{}"), on("github", "rpc", `{"properties":{"params":{}}}`))
	for written, want := range map[string]string{
		`Files__Read_File {}`:                                    `files__read_file {}`,
		`filesystem.readFile {}`:                                 `files__read_file {}`,
		`functions.read_file {}`:                                 `files__read_file {}`,
		`mcp__files__read_file {}`:                               `files__read_file {}`,
		`read_file {"n":"3"}`:                                    `files__read_file {"n":3}`,
		`read_file {"args":{"n":"3"}}`:                           `files__read_file {"n":3}`,
		`read_file {"name":"read_file","arguments":"{\"n\":1}"}`: `files__read_file {"n":1}`,
		`read_file {"type":"function","function":{"name":"read_file","arguments":{"n":1}}}`: `files__read_file {"n":1}`,
		`files__read_file {"name":"list","arguments":{}}`:                                   "",
		`github__rpc {"params":{"a":1}}`:                                                    "",
		`files__list {"args":{"a":1}}`:                                                      "",
		`list {}`:                                                                           "", `erase {}`: "", `git__rpc {}`: "", `unread_file {}`: "", `read_fle {}`: "",
	} {
		r.events = nil
		name, args, _ := strings.Cut(written, " ")
		calls := []loop.Call{{Name: name, Args: []byte(args)}}
		r.Repair(t.Context(), calls)
		if got := calls[0].Name + " " + string(calls[0].Args); got != cmp.Or(want, written) || (want == "") != (r.events == nil) {
			t.Errorf("%s became %s, with the events %v", written, got, r.events)
		}
	}
	for name, want := range map[string]string{"list": "files__list or github__list?", "read_fle": "mean files__read_file?", "git__rpc": "mean github__rpc?"} {
		if got := r.run(t.Context(), loop.Call{Name: name})[0].Text; !strings.Contains(got, want) {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestAFailureAboutArgumentsShowsTheSignature(t *testing.T) {
	for _, c := range []struct {
		args, failure string
		taught        bool
	}{{`{"town":"Oslo"}`, "no", true}, {`{"city":"Oslo"}`, "Invalid arguments", true}, {`{"city":"Oslo"}`, "the station is down", false}} {
		weather := tool("weather")
		weather.Schema = []byte(`{"properties":{"city":{"type":"string"}},"required":["city"]}`)
		weather.Run = func(context.Context, tools.Call) tools.Result { return tools.Failf("%s", c.failure) }
		got := newRig(weather).run(t.Context(), loop.Call{Name: weather.Name, Args: []byte(c.args)})[0]
		if strings.Contains(got.String(), "depot__weather(city: string)") != c.taught {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestRepeats(t *testing.T) {
	// One letter for each call: it ran, it ran with advice, it was blocked, or it ended the turn.
	for name, c := range map[string]struct {
		calls, answer string
		max           int
		want          string
	}{
		"a write":              {"send send send send send look", "", 3, "...bee"},
		"a read":               {"look look look look look", "", 3, "...aa"},
		"a cycle":              {"look send look send look send look send", "", 3, "......ab"},
		"results that differ":  {"count count count count count", "", 3, "....."},
		"the user agrees":      {"send send send send send", "y", 3, "....."},
		"the user declines":    {"send send send send send", "n", 3, "...be"},
		"something in between": {"send send send count send", "", 3, "....."},
		"no limit":             {"send send send send send", "", 0, "....."},
	} {
		send, count, counted := tool("send"), tool("count"), 0
		send.ReadOnly, count.ReadOnly = false, false
		count.Run = func(context.Context, tools.Call) tools.Result { counted++; return tools.Data(counted) }
		r, got := newRig(send, count, tool("look")), ""
		if r.NewTurn(c.max); c.answer != "" {
			r.caller.Ask = func(context.Context, ask.Question) (string, error) { return c.answer, nil }
		}
		for _, call := range callsOf(strings.Fields(c.calls)...) {
			switch result := r.run(t.Context(), call)[0]; {
			case r.Err() != nil:
				got += "e"
			case result.Failed:
				got += "b"
			case result.Advice != "":
				got += "a"
			default:
				got += "."
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestADeclineSkipsTheLaterWritesOfItsReply(t *testing.T) {
	declined := tool("erase")
	declined.ReadOnly = false
	declined.Run = func(context.Context, tools.Call) tools.Result { return tools.Result{Failed: true, Declined: true} }
	write := tool("put")
	write.ReadOnly = false
	r := newRig(declined, write, tool("get"))
	call := func(name string) loop.Call { return loop.Call{Name: "depot__" + name, Args: json.RawMessage("{}")} }
	results := r.run(t.Context(), call("erase"), call("get"), call("put"))
	if results[1].Text != "ran get" || !strings.Contains(results[2].Text, "skipped") {
		t.Errorf("got %+v", results)
	}
	if next := r.run(t.Context(), call("put")); next[0].Text != "ran put" {
		t.Errorf("the next reply got %+v", next)
	}
}

func (*rig) Unwrap(tool *tools.Tool, args json.RawMessage) (*tools.Tool, json.RawMessage) {
	return tool, args
}

package budget

import (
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

	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/schema"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A rig is a Box and the chat around it.
type rig struct {
	*Box
	t        *testing.T
	table    *tools.Table
	messages []*loop.Message

	mu     sync.Mutex
	events []trace.Event
}

func newRig(t *testing.T, options Options, list ...*tools.Tool) *rig {
	r := &rig{t: t}
	r.serve(list...)
	if options.Table == nil {
		options.Table = func(context.Context) (*tools.Table, error) { return r.table, nil }
	}
	if options.Folder == nil {
		folder := t.TempDir()
		options.Folder = func() (string, error) { return folder, nil }
	}
	if options.Rescan == nil {
		options.Rescan = func(_ string, result tools.Result) tools.Result { return result }
	}
	options.Trim = schema.Trim
	options.MaxTools, options.Events = 128, func(e trace.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	r.Box = New(options)
	return r
}

func (r *rig) serve(list ...*tools.Tool) { r.table, _ = tools.Merge(nil, list, false) }

// say adds a message of the user's, and returns the names that are offered for it.
func (r *rig) say(text string) []string {
	r.messages = append(r.messages, &loop.Message{Role: loop.User, Text: text})
	return r.offered()
}

func (r *rig) offered() (names []string) {
	r.t.Helper()
	offered, err := r.Offer(r.t.Context(), r.messages)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, tool := range offered {
		if slices.Contains(names, tool.Name) {
			r.t.Fatalf("%s is offered twice", tool.Name)
		}
		names = append(names, tool.Name)
	}
	if len(names) > 128 {
		r.t.Fatalf("%d tools are offered", len(names))
	}
	return names
}

type args = map[string]any

func (r *rig) call(name string, with args) tools.Result {
	if with == nil {
		with = args{}
	}
	return r.run(r.t.Context(), loop.Call{Name: name, Args: rawjson.Encode(with)})[0]
}

func (r *rig) run(ctx context.Context, calls ...loop.Call) (results []tools.Result) {
	for call, result := range r.Run(ctx, calls) {
		if call.ID != calls[len(results)].ID {
			r.t.Errorf("result %d answers %s", len(results), call.ID)
		}
		results = append(results, result)
	}
	return results
}

func (r *rig) warned(about string) bool {
	return slices.ContainsFunc(r.events, func(e trace.Event) bool { return e.Type == trace.Warning && strings.Contains(e.Text, about) })
}

var depot = &tools.Server{Name: "depot"}

func tool(name, description string) *tools.Tool {
	return &tools.Tool{Name: "depot__" + name, OwnName: name, Server: depot, Description: description, Schema: json.RawMessage("{}"),
		Hints: tools.Hints{ReadOnly: true},
		Run:   func(context.Context, tools.Call) tools.Result { return tools.Result{Text: "ran " + name} }}
}

// filler returns tools of about 150 bytes, each on a server of its own and with a word of its own: topic0x, topic1x…
func filler(count int) (list []*tools.Tool) {
	for i := range count {
		t := tool(fmt.Sprintf("t%d", i), fmt.Sprintf("topic%dx group%dx %s", i, i/10, strings.Repeat("-", 45)))
		t.Server = &tools.Server{Name: fmt.Sprint("s", i)}
		list = append(list, t)
	}
	return list
}

func callsOf(names ...string) (calls []loop.Call) {
	for i, name := range names {
		calls = append(calls, loop.Call{ID: fmt.Sprint(i), Name: "depot__" + name, Args: json.RawMessage("{}")})
	}
	return calls
}

// slow returns a tool that takes a second and says when it began.
func slow(name string, readOnly bool) *tools.Tool {
	t, zero := tool(name, ""), time.Now()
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
		r := newRig(t, Options{}, slow("look", true), slow("edit", false))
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
		r := newRig(t, Options{}, slow("look", true), slow("edit", false))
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
	r := newRig(t, Options{ToolBudget: 2000}, filler(50)...)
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
	r = newRig(t, Options{Table: func(context.Context) (*tools.Table, error) { return nil, errors.New("no table") }})
	if result := r.call("any", nil); !result.Failed || !strings.Contains(result.Text, "no table") {
		t.Errorf("got %+v", result)
	}
}

func TestACallSeesAToolThatTheOneBeforeAdded(t *testing.T) {
	install := tool("install", "")
	r := newRig(t, Options{}, install)
	install.ReadOnly, install.Run = false, func(context.Context, tools.Call) tools.Result {
		r.serve(install, tool("fresh", ""))
		return tools.Result{}
	}
	if got := r.run(t.Context(), callsOf("install", "fresh")...)[1]; got.Text != "ran fresh" {
		t.Errorf("got %+v", got)
	}
}

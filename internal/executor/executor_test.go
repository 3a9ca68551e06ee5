package executor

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

func (unguarded) Run(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	return tool.Run(ctx, call)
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

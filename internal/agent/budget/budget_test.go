package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/agent/executor"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A rig is a Budget and the chat around it.
type rig struct {
	*Budget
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
	if options.Guard == nil {
		options.Guard = unguarded{}
	}
	options.MaxTools, options.Events = 128, func(e trace.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	r.Budget = New(options)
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
	for call, result := range executor.New(&tools.Caller{Events: r.options.Events}, unguarded{}, r.Budget).RunAll(ctx, calls) {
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

// unguarded masks nothing.
type unguarded struct {
	Guard
	cautious bool // it marks what it scans
}

func (unguarded) Masking() bool { return false }

func (g unguarded) Rescan(what string, result tools.Result) tools.Result {
	if g.cautious {
		result.Caution = what
	}
	return result
}

func (unguarded) Run(ctx context.Context, tool *tools.Tool, call tools.Call, shorten func(tools.Result) tools.Result) tools.Result {
	return shorten(tool.Run(ctx, call))
}

func callsOf(names ...string) (calls []loop.Call) {
	for i, name := range names {
		calls = append(calls, loop.Call{ID: fmt.Sprint(i), Name: "depot__" + name, Args: json.RawMessage("{}")})
	}
	return calls
}

func sizeOf(list []*tools.Tool) (size int) {
	for _, tool := range list {
		size += tool.Size()
	}
	return size
}

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/budget"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/model"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	"agentchat/internal/trace"
)

// A query is a line of a -queries file. Without steps, any one of its tools will do. With them, it needs all.
type query struct {
	Question string
	Steps    []string
	Tools    []string // as their servers name them
}

// tableOf returns the tools that a chat with these servers has, the local ones included.
func tableOf(servers []server) (*tools.Table, error) {
	demoTools, err := demo.New(demo.Options{})
	if err != nil {
		return nil, err
	}
	var remote []*tools.Tool
	for _, s := range servers {
		from := &tools.Server{Name: s.Name}
		for _, raw := range s.Tools {
			tool := gjson.ParseBytes(raw)
			name := tool.Get("name").Str
			remote = append(remote, &tools.Tool{
				Name: s.Name + "__" + name, OwnName: name, Server: from, Definition: raw,
				Description: tool.Get("description").Str, Schema: rawjson.Compact(tool.Get("inputSchema").Raw),
			})
		}
	}
	table, _ := tools.Merge(append(demoTools.Tools(), demoTools.Escalate()), remote, false)
	return table, nil
}

// open starts a chat with a budget for tools, and returns what its first request offers.
func open(table *tools.Table, toolBudget int, message string) (*budget.Budget, []*tools.Tool, error) {
	b := budget.New(budget.Options{
		Table:      func(context.Context) (*tools.Table, error) { return table, nil },
		Events:     trace.Discard,
		ToolBudget: toolBudget,
		MaxTools:   model.MaxTools,
	})
	offered, err := b.Offer(context.Background(), []*loop.Message{{Role: loop.User, Text: message}})
	return b, offered, err
}

// findTools searches as a model does, and returns the tools that the answer names.
func findTools(b *budget.Budget, table *tools.Table, text string) (found []*tools.Tool) {
	callable, _ := b.Table(context.Background()) // open's table never fails
	call := tools.Call{Args: rawjson.Encode(map[string]string{"query": text})}
	result := callable.Get(b.SearchTool()).Run(context.Background(), call)
	for line := range strings.Lines(result.Text) {
		name, _, _ := strings.Cut(line, ": ")
		if tool := table.Get(name); tool != nil {
			found = append(found, tool)
		}
	}
	return found
}

func has(list []*tools.Tool, names ...string) bool {
	return slices.ContainsFunc(list, func(t *tools.Tool) bool { return slices.Contains(names, t.OwnName) })
}

// evaluate reports how well the queries of a file find their tools. Tools that no server has are left out.
func evaluate(servers []server, path string, o options) error {
	table, err := tableOf(servers)
	if err != nil {
		return err
	}
	text, err := store.ReadText(path)
	if err != nil {
		return err
	}
	var requests, tasks []query
	for i, line := range strings.Split(string(text), "\n") {
		var q query
		if err := json.Unmarshal([]byte(line), &q); err != nil && strings.TrimSpace(line) != "" {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		q.Tools = slices.DeleteFunc(q.Tools, func(name string) bool { return !has(table.Visible, name) })
		if len(q.Tools) > 0 && len(q.Steps) > 0 {
			q.Tools = slices.Compact(slices.Sorted(slices.Values(q.Tools)))
			tasks = append(tasks, q)
		} else if len(q.Tools) > 0 {
			requests = append(requests, q)
		}
	}
	if len(requests)+len(tasks) == 0 {
		return fmt.Errorf("no query in %s names a tool of the catalogues", path)
	}
	fmt.Printf("%s, with catalogues of %d tools\n", path, len(table.Visible))
	if len(requests) > 0 {
		if err := firstRequests(servers, requests, o); err != nil {
			return err
		}
	}
	if len(tasks) > 0 {
		return stepwise(table, tasks)
	}
	return nil
}

// draw returns servers taken at random until they have count tools.
// It starts with one that has the tool called name.
func draw(servers []server, count int, name string, random *rand.Rand) []server {
	servers = slices.Clone(servers)
	swap := reflect.Swapper(servers)
	random.Shuffle(len(servers), swap)
	named := func(tool json.RawMessage) bool { return gjson.GetBytes(tool, "name").Str == name }
	owner := slices.IndexFunc(servers, func(s server) bool { return slices.ContainsFunc(s.Tools, named) })
	if owner > 0 {
		swap(0, owner)
	}
	taken := 0
	for taken < len(servers) && count > 0 {
		count -= len(servers[taken].Tools)
		taken++
	}
	servers = servers[:taken]
	// Sorted, or ties would favour the first.
	slices.SortFunc(servers, func(a, b server) int { return strings.Compare(a.Name, b.Name) })
	return servers
}

// A tally is how the first requests did under one budget.
type tally struct {
	budget, hits, tools, largest int
}

// add notes the first request for q, and reports whether it offers one of q's tools.
func (t *tally) add(table *tools.Table, q query) (bool, error) {
	_, offered, err := open(table, t.budget, q.Question)
	size := 0
	for _, tool := range offered {
		size += tool.Size()
	}
	t.largest = max(t.largest, size)
	t.tools += len(offered)
	found := has(offered, q.Tools...)
	if found {
		t.hits++
	}
	return found, err
}

func firstRequests(servers []server, requests []query, o options) error {
	var plainHits, among int
	tallies := []*tally{{budget: budget.DefaultTools}, {budget: budget.DefaultTools / 2}}
	random := rand.New(rand.NewPCG(1, 2))
	for _, q := range requests {
		table, err := tableOf(draw(servers, cmp.Or(o.among, math.MaxInt), q.Tools[0], random))
		if err != nil {
			return err
		}
		among += len(table.Visible)
		for _, t := range tallies {
			found, err := t.add(table, q)
			if err != nil {
				return err
			}
			if !found && o.misses {
				fmt.Printf("  missed %s with a budget of %d: %s\n", q.Tools[0], t.budget, textutil.Safe(q.Question))
			}
		}
		if has(newBM25(table.Visible).search(q.Question, 10), q.Tools...) {
			plainHits++
		}
	}
	n := float64(len(requests)) / 100
	fmt.Printf("  among %d tools, in plain BM25's top ten: %.1f%%\n", among/len(requests), float64(plainHits)/n)
	for _, t := range tallies {
		fmt.Printf("  callable in the first request, with a budget of %d: %.1f%% (%d of %d), "+
			"with %d tools on average, in %d bytes of definitions at most\n",
			t.budget, float64(t.hits)/n, t.hits, len(requests), t.tools/len(requests), t.largest)
	}
	return nil
}

func stepwise(table *tools.Table, tasks []query) error {
	box, _, err := open(table, budget.DefaultTools, "")
	if err != nil {
		return err
	}
	plain := newBM25(table.Visible)
	share := func(top int, search func(string) []*tools.Tool) (percent float64) {
		for _, task := range tasks {
			var found []*tools.Tool
			for _, step := range task.Steps {
				list := search(step)
				found = append(found, list[:min(top, len(list))]...)
			}
			for _, name := range task.Tools {
				if has(found, name) {
					percent += 100 / float64(len(task.Tools)*len(tasks))
				}
			}
		}
		return percent
	}
	for _, top := range []int{1, 5, 10} {
		fmt.Printf("  a task's tools in the top %d of its steps' searches, over %d tasks: %.1f%%; plain BM25: %.1f%%\n",
			top, len(tasks),
			share(top, func(step string) []*tools.Tool { return findTools(box, table, step) }),
			share(top, func(step string) []*tools.Tool { return plain.search(step, top) }))
	}
	return nil
}

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/budget"
	"agentchat/internal/loop"
	"agentchat/internal/model"
	"agentchat/internal/rawjson"
	"agentchat/internal/store"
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
	desk, err := demo.New(demo.Options{})
	if err != nil {
		return nil, err
	}
	var remote []*tools.Tool
	for _, s := range servers {
		from := &tools.Server{Name: s.Name}
		for _, raw := range s.Tools {
			tool := gjson.ParseBytes(raw)
			name := tool.Get("name").Str
			remote = append(remote, &tools.Tool{Name: s.Name + "__" + name, OwnName: name, Server: from, Definition: raw,
				Description: tool.Get("description").Str, Schema: rawjson.Compact(tool.Get("inputSchema").Raw)})
		}
	}
	table, _ := tools.Merge(append(desk.Tools(), desk.Escalate(func() string { return "" })), remote, false)
	return table, nil
}

// open starts a chat with the default budget, and returns what its first request offers.
func open(table *tools.Table, message string) (*budget.Box, []*tools.Tool, error) {
	box := budget.New(budget.Options{Table: func(context.Context) (*tools.Table, error) { return table, nil },
		Events: func(trace.Event) {}, ToolBudget: budget.DefaultTools, MaxTools: model.MaxTools, Trim: model.Trim})
	offered, err := box.Offer(context.Background(), []*loop.Message{{Role: loop.User, Content: message}})
	return box, offered, err
}

// findTools searches as a model does, and returns the tools that the answer names.
func findTools(box *budget.Box, table *tools.Table, text string) (found []*tools.Tool) {
	call := loop.Call{Name: "find_tools", Args: rawjson.Encode(map[string]string{"query": text})}
	for _, result := range box.Run(context.Background(), []loop.Call{call}) {
		for line := range strings.Lines(result.Text) {
			if name, _, _ := strings.Cut(line, ": "); table.Get(name) != nil {
				found = append(found, table.Get(name))
			}
		}
	}
	return found
}

func has(list []*tools.Tool, names ...string) bool {
	return slices.ContainsFunc(list, func(t *tools.Tool) bool { return slices.Contains(names, t.OwnName) })
}

// evaluate reports how well the queries of a file find their tools. Tools that no server has are left out.
func evaluate(table *tools.Table, path string, showMisses bool) error {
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
		slices.Sort(q.Tools)
		q.Tools = slices.DeleteFunc(slices.Compact(q.Tools), func(name string) bool { return !has(table.Visible, name) })
		if len(q.Tools) > 0 && len(q.Steps) > 0 {
			tasks = append(tasks, q)
		} else if len(q.Tools) > 0 {
			requests = append(requests, q)
		}
	}
	if len(requests)+len(tasks) == 0 {
		return fmt.Errorf("no query in %s names a tool of the catalogues", path)
	}
	fmt.Printf("%s, among %d tools\n", path, len(table.Visible))
	if len(requests) > 0 {
		if err := firstRequests(table, requests, showMisses); err != nil {
			return err
		}
	}
	if len(tasks) > 0 {
		return stepwise(table, tasks)
	}
	return nil
}

func firstRequests(table *tools.Table, requests []query, showMisses bool) error {
	plain := newBM25(table.Visible)
	var hits, plainHits, largest int
	for _, q := range requests {
		_, offered, err := open(table, q.Question)
		if err != nil {
			return err
		}
		if has(offered, q.Tools...) {
			hits++
		} else if showMisses {
			fmt.Printf("  missed %s: %s\n", q.Tools[0], trace.Safe(q.Question))
		}
		if has(plain.search(q.Question, 10), q.Tools...) {
			plainHits++
		}
		size := 0
		for _, tool := range offered {
			size += tool.Size()
		}
		largest = max(largest, size)
	}
	n := float64(len(requests)) / 100
	fmt.Printf("  loaded in the first request: %.1f%% (%d of %d), in %d bytes of definitions at most; plain BM25's top ten: %.1f%%\n",
		float64(hits)/n, hits, len(requests), largest, float64(plainHits)/n)
	return nil
}

func stepwise(table *tools.Table, tasks []query) error {
	box, _, err := open(table, "")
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
		fmt.Printf("  a task's tools in the top %d of its steps' searches, over %d tasks: %.1f%%; plain BM25: %.1f%%\n", top, len(tasks),
			share(top, func(step string) []*tools.Tool { return findTools(box, table, step) }),
			share(top, func(step string) []*tools.Tool { return plain.search(step, top) }))
	}
	return nil
}

// timeSearch reports what indexing and find_tools cost among the tools of servers.
func timeSearch(servers []server) error {
	table, err := tableOf(servers)
	if err != nil {
		return err
	}
	text, began := newBabbler(), time.Now()
	box, _, err := open(table, text.words(8, " "))
	if err != nil {
		return err
	}
	indexing := time.Since(began)
	times := make([]time.Duration, 300)
	for i := range times {
		words, began := text.words(8, " "), time.Now()
		if len(findTools(box, table, words)) == 0 {
			return fmt.Errorf("the search for %q found nothing", words)
		}
		times[i] = time.Since(began)
		if _, err := box.Offer(context.Background(), nil); err != nil {
			return err
		}
	}
	slices.Sort(times)
	fmt.Printf("Among %d tools: indexing %.0f ms, once; a search %.2f ms, and %.2f ms at the 99th percentile\n",
		len(table.Visible), millis(indexing), millis(times[len(times)/2]), millis(times[len(times)*99/100]))
	return nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

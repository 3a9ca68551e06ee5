package budget

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

const perSearch = 10

// findTools returns the search tool, whose description is the index of table.
func (b *Box) findTools(table *tools.Table) *tools.Tool {
	type args struct {
		Query string `json:"query" jsonschema:"what you want to do, or a tool's name"`
	}
	description := "Search for more tools and load them. Use it when no loaded tool fits. Available:\n" +
		index(table.Visible, min(cmp.Or(b.options.ToolBudget, DefaultTools), 2*DefaultTools)/6)
	return tools.Define(findToolsName, description, tools.Hints{ReadOnly: true}, func(_ context.Context, a args) tools.Result {
		b.mu.Lock()
		defer b.mu.Unlock()
		matches := b.shelf.search(strings.TrimSpace(a.Query), 0)
		if len(matches) == 0 {
			return tools.Result{Text: "No tool matches. Try other words, in the language of the tools' names."}
		}
		lines := []string{"These tools are now loaded:"}
		// The best match is loaded whatever its size, or a large tool could never be used.
		for _, tool := range b.shelf.loadBest(matches, perSearch, max(b.shelf.room(), matches[0].Size())) {
			lines = append(lines, tool.Name+": "+textutil.Brief(tool.Description, 80))
		}
		return tools.Result{Text: strings.Join(lines, "\n")}
	})
}

// index names each server and as many of its tools as fit in about room bytes.
// It lists loaded tools too, so that it does not change, and spoil the prompt cache, when one is loaded.
func index(visible []*tools.Tool, room int) string {
	type line struct {
		head  string
		tools []*tools.Tool
		names []string
	}
	var lines []*line
	for _, tool := range visible {
		if tool.Server == nil {
			continue
		}
		if len(lines) == 0 || lines[len(lines)-1].tools[0].Server.Name != tool.Server.Name {
			lines = append(lines, &line{head: tool.Server.Name})
			if prefix := strings.TrimSuffix(tool.Name, tool.OwnName); prefix != "" {
				lines[len(lines)-1].head = prefix + "*"
			}
		}
		lines[len(lines)-1].tools = append(lines[len(lines)-1].tools, tool)
	}
	const framing = 8
	more := ""
	for i, l := range lines {
		room -= len(l.head) + framing
		if room < 0 {
			lines, more = lines[:i], "and "+textutil.Count(len(lines)-i, "more server")
			break
		}
	}
	for round, added := 0, true; added; round++ { // in rounds, so that every server gets its share
		added = false
		for _, l := range lines {
			if round < len(l.tools) && len(l.tools[round].OwnName) < room {
				room -= len(l.tools[round].OwnName) + 1
				l.names = append(l.names, l.tools[round].OwnName)
				added = true
			}
		}
	}
	var out strings.Builder
	for _, l := range lines {
		if rest := len(l.tools) - len(l.names); rest > 0 {
			l.names = append(l.names, fmt.Sprintf("+%d", rest))
		}
		out.WriteString(l.head + ": " + strings.Join(l.names, " ") + "\n")
	}
	return strings.TrimSpace(out.String() + more)
}

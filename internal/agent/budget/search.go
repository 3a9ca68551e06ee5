package budget

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// perSearch is the most tools that one search loads.
const perSearch = 10

// goodCoverage is how much of a query one tool must have, to count as a good match.
const goodCoverage = 0.5

const tellTheUser = "tell the user that you have no tool for it. Do not use an unrelated tool instead."

const noMatch = "No tool matches. Try other words, in the language of the tools' names, or " + tellTheUser

type findArgs struct {
	Query string `json:"query" jsonschema:"what you want to do, or a tool's name"`
}

// listingRoom is how many bytes the list of names may take: a sixth of the budget, and less where room is short,
// since a tool that can be called is worth more than twenty names.
func listingRoom(budget int) int {
	const least = 450
	sixth := min(budget, 2*DefaultTools) / 6
	shortfall := max(DefaultTools-budget, 0)
	return min(sixth, max(least, sixth-shortfall/8))
}

// newFindTools returns the search tool, whose description lists what table has.
func (b *Budget) newFindTools(table *tools.Table) *tools.Tool {
	description := "Search for more tools and load them. Use it when no loaded tool fits. Available:\n" +
		listNames(table.Visible, listingRoom(cmp.Or(b.options.ToolBudget, DefaultTools)))
	return tools.Define(findToolsName, description, tools.Hints{ReadOnly: true}, b.find)
}

func (b *Budget) find(_ context.Context, args findArgs) tools.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	matches := b.loaded.search(strings.TrimSpace(args.Query))
	if len(matches) == 0 {
		return tools.Result{Text: noMatch}
	}
	lines := []string{"These tools are now loaded:"}
	if !matches[0].named && b.loaded.index.index.Coverage(textutil.Clip(args.Query, longestQuery)) < goodCoverage {
		lines[0] = "No tool matches well. The nearest are now loaded:"
	}
	for _, tool := range b.loaded.loadFound(matches) {
		lines = append(lines, tool.Name+": "+textutil.Brief(tool.Description, 80))
	}
	lines = append(lines, "If none does what was asked, "+tellTheUser)
	return tools.Result{Text: strings.Join(lines, "\n")}
}

// A serverLine is one server's line in the list of names.
type serverLine struct {
	origin, heading string
	names           []string
}

// listNames names each server and as many of its tools as fit in about room bytes.
// It lists loaded tools too, so that it does not change, and spoil the prompt cache, when one is loaded.
func listNames(visible []*tools.Tool, room int) string {
	const framing = 8
	lines := linesOf(visible)
	more := ""
	for i, line := range lines {
		room -= len(line.heading) + framing
		if room < 0 {
			more = "and " + textutil.Count(len(lines)-i, "more server")
			lines = lines[:i]
			break
		}
	}

	shown := make([][]string, len(lines))
	added := true
	for round := 0; added; round++ { // in rounds, so that every server gets its share
		added = false
		for i, line := range lines {
			if round < len(line.names) && len(line.names[round]) < room {
				room -= len(line.names[round]) + 1
				shown[i] = append(shown[i], line.names[round])
				added = true
			}
		}
	}

	var out strings.Builder
	for i, line := range lines {
		if rest := len(line.names) - len(shown[i]); rest > 0 {
			shown[i] = append(shown[i], fmt.Sprintf("+%d", rest))
		}
		out.WriteString(line.heading + ": " + strings.Join(shown[i], " ") + "\n")
	}
	return strings.TrimSpace(out.String() + more)
}

func linesOf(visible []*tools.Tool) (lines []*serverLine) {
	var line *serverLine
	for _, tool := range visible {
		if line == nil || line.origin != tool.Origin() {
			line = &serverLine{origin: tool.Origin(), heading: strings.TrimPrefix(tool.Origin(), "mcp:")}
			if prefix := strings.TrimSuffix(tool.Name, tool.OwnName); prefix != "" {
				line.heading = prefix + "*"
			}
			lines = append(lines, line)
		}
		line.names = append(line.names, tool.OwnName)
	}
	return lines
}

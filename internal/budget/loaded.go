package budget

import (
	"cmp"
	"math"
	"slices"

	"agentchat/internal/schema"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	// maxGrowth is how many budgets the loaded tools may fill before the least used are unloaded.
	// Each removal costs the provider's prompt cache, so it is done seldom, and down to afterEviction.
	maxGrowth     = 4
	afterEviction = 0.6
	pinnedShare   = 0.75 // of the provider's limit; the rest is kept for searches
	perMessage    = 40   // tools loaded for a user's message, at most
	sizePenalty   = 0.2  // for a message, a match's score is divided by its size to this power
)

// loadedTools are the tools that the model is offered. The list only grows until it is full,
// so that requests keep their prefix.
type loadedTools struct {
	options    *Options
	table      *tools.Table
	entries    []*entry
	overBudget bool                        // not everything fits
	trimmed    map[*tools.Tool]*tools.Tool // the form in which each tool is sent while that is so
	index      *searchIndex                // made at the first search
	step       int                         // counts requests
}

type entry struct {
	tool       *tools.Tool
	fixed      bool // pinned or our own
	calls      int
	lastWanted int // the step at which it was last found or called
}

// update takes a new table, and our own tools. What is loaded keeps its place.
func (l *loadedTools) update(table *tools.Table, own []*tools.Tool, overBudget bool) {
	l.table = table
	l.overBudget = overBudget
	l.trim()
	isIndexed := func(indexed, tool *tools.Tool) bool { return indexed == l.asSent(tool) }
	if l.index != nil && !slices.EqualFunc(l.index.tools, table.Visible, isIndexed) {
		l.index = nil
	}

	all := slices.Concat(table.Visible, own)
	var kept []*entry
	for _, e := range l.entries {
		i := slices.IndexFunc(all, func(tool *tools.Tool) bool { return tool.Name == e.tool.Name })
		if i >= 0 {
			e.tool = l.asSent(all[i])
			e.fixed = false
			kept = append(kept, e)
		}
	}
	l.entries = kept
	l.loadFixed(all)
}

// loadFixed loads the tools that need no search: all while they fit, and otherwise our own and the pinned ones.
func (l *loadedTools) loadFixed(all []*tools.Tool) {
	limit := l.options.MaxTools
	var pinned, leftOut int
	for _, tool := range all {
		switch {
		case tool.Internal:
			l.load(tool).fixed = true
		case !l.overBudget:
			l.load(tool)
		case !slices.ContainsFunc(l.options.Pinned, tool.Matches):
		case float64(pinned) < pinnedShare*float64(limit):
			l.load(tool).fixed = true
			pinned++
		default:
			leftOut++
		}
	}
	if leftOut > 0 {
		l.options.Events.Sayf(trace.Warning,
			"%s cannot stay loaded, since a request takes %d at most; a search reaches them",
			textutil.Count(leftOut, "pinned tool"), limit)
	}
}

// trim makes the shorter form of each tool that has one. An unchanged tool keeps its own, and so its place in caches.
func (l *loadedTools) trim() {
	before := l.trimmed
	l.trimmed = nil
	if !l.overBudget {
		return
	}
	l.trimmed = make(map[*tools.Tool]*tools.Tool, len(l.table.Visible))
	for _, tool := range l.table.Visible {
		short := before[tool]
		if short == nil {
			short = withoutUnusedDefinitions(tool)
		}
		l.trimmed[tool] = short
	}
}

func withoutUnusedDefinitions(tool *tools.Tool) *tools.Tool {
	trimmed := schema.Trim(tool.Schema)
	if len(trimmed) >= len(tool.Schema) {
		return tool
	}
	short := *tool
	short.Schema = trimmed
	return &short
}

// asSent returns tool as the model gets it.
func (l *loadedTools) asSent(tool *tools.Tool) *tools.Tool { return cmp.Or(l.trimmed[tool], tool) }

func (l *loadedTools) find(tool *tools.Tool) *entry {
	for _, e := range l.entries {
		if e.tool.Name == tool.Name {
			return e
		}
	}
	return nil
}

func (l *loadedTools) load(tool *tools.Tool) *entry {
	e := l.find(tool)
	if e == nil {
		e = &entry{tool: l.asSent(tool)}
		l.entries = append(l.entries, e)
	}
	e.lastWanted = l.step
	return e
}

// countCall loads a tool that has been called. tool may be nil.
func (l *loadedTools) countCall(tool *tools.Tool) {
	if tool != nil && !tool.Hidden && !tool.Internal {
		l.load(tool).calls++
	}
}

// room is how many bytes one search may load.
func (l *loadedTools) room() int { return cmp.Or(l.options.ToolBudget, math.MaxInt32) }

// loadFor loads the best matches for the user's message into what the fixed tools leave of the budget.
// A quarter comes on top, most of which the list of names in find_tools takes.
func (l *loadedTools) loadFor(message string) {
	if !l.overBudget {
		return
	}
	room := l.room() + l.room()/4
	for _, e := range l.entries {
		if e.fixed {
			room -= l.size(e.tool)
		}
	}
	l.loadBest(l.search(message, sizePenalty), perMessage, max(room, l.room()/4))
}

func (l *loadedTools) search(query string, sizePenalty float64) []*tools.Tool {
	if l.index == nil {
		list := make([]*tools.Tool, len(l.table.Visible))
		for i, tool := range l.table.Visible {
			list[i] = l.asSent(tool)
		}
		l.index = newSearchIndex(list)
	}
	return l.index.search(query, sizePenalty)
}

// loadBest loads the first matches that fit in room, and returns them.
func (l *loadedTools) loadBest(matches []*tools.Tool, most, room int) (found []*tools.Tool) {
	for _, tool := range matches[:min(len(matches), 2*most)] {
		size := l.size(tool)
		if e := l.find(tool); e != nil && e.fixed {
			size = 0
		}
		if size <= room && len(found) < most {
			room -= size
			found = append(found, l.load(tool).tool)
		}
	}
	return found
}

// offer returns the tools for the next request.
func (l *loadedTools) offer() []*tools.Tool {
	if l.overBudget {
		l.evict()
	}
	l.step++
	offered := make([]*tools.Tool, len(l.entries))
	for i, e := range l.entries {
		offered[i] = e.tool
	}
	return offered
}

// evict makes room once the list is full. The least called tools are unloaded first, oldest first.
// What was asked for since the last request goes last, and only to keep the provider's limit.
func (l *loadedTools) evict() {
	count := len(l.entries)
	size := 0
	var old, recent []*entry
	for _, e := range slices.Backward(l.entries) { // of one search's tools, the worst match goes first
		switch {
		case e.fixed:
			continue
		case e.lastWanted == l.step:
			recent = append(recent, e)
		default:
			old = append(old, e)
		}
		size += l.size(e.tool)
	}
	over := func(share float64) bool {
		return float64(count) > share*float64(l.options.MaxTools) || float64(size) > share*maxGrowth*float64(l.room())
	}
	if !over(1) {
		return
	}

	leastUsed := func(a, b *entry) int { return cmp.Or(a.calls-b.calls, a.lastWanted-b.lastWanted) }
	slices.SortStableFunc(old, leastUsed)
	slices.SortStableFunc(recent, leastUsed)
	gone := map[*entry]bool{}
	for i, e := range slices.Concat(old, recent) {
		mustGo := count > l.options.MaxTools
		shouldGo := i < len(old) && over(afterEviction)
		if !mustGo && !shouldGo {
			break
		}
		size -= l.size(e.tool)
		count--
		gone[e] = true
	}
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool { return gone[e] })
}

func (l *loadedTools) size(list ...*tools.Tool) (bytes int) {
	for _, tool := range list {
		bytes += tools.Measure(l.options.ToolSize, tool)
	}
	return bytes
}

package budget

import (
	"cmp"
	"slices"

	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	// maxGrowth is how many budgets the loaded tools may fill before the least used are unloaded.
	// They are unloaded down to afterEviction.
	maxGrowth     = 4
	afterEviction = 0.6
	pinnedShare   = 0.75 // of the provider's limit; the rest is kept for searches
)

// loadedTools are the tools that the model is offered. A Plan says which are in its list, and which in briefings.
type loadedTools struct {
	options    *Options
	table      *tools.Table
	entries    []*entry
	overBudget bool         // not everything fits
	forms      forms        // in which tools are sent while that is so
	index      *searchIndex // made at the first search
	finder     *tools.Tool  // find_tools
	askedAt    int          // the step of the user's last message
	step       int          // counts requests
}

type entry struct {
	tool       *tools.Tool // as it is sent
	compact    bool
	fixed      bool // pinned, our own, or always offered
	detailed   bool // a briefing gives it in full: it is among the best matches, or a search found it
	named      bool // a message or a search has asked for it by name
	calls      int
	lastWanted int // the step at which it was last found or called
}

// update takes a new table, and our own tools. What is loaded keeps its place.
func (l *loadedTools) update(table *tools.Table, own []*tools.Tool, overBudget bool) {
	l.table = table
	l.overBudget = overBudget
	l.forms = l.forms.only(table.Visible)
	if l.index != nil && !slices.Equal(l.index.tools, table.Visible) {
		l.index = nil
	}

	all := slices.Concat(table.Visible, own)
	var kept []*entry
	for _, e := range l.entries {
		i := slices.IndexFunc(all, func(tool *tools.Tool) bool { return tool.Name == e.tool.Name })
		if i >= 0 {
			e.compact = e.compact && overBudget
			e.tool = l.asSent(all[i], e.compact)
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
		case tool.Internal, l.options.isAlways(tool):
			l.expand(tool)
			l.load(tool, false).fixed = true
		case !l.overBudget:
			l.load(tool, false)
		case !slices.ContainsFunc(l.options.Pinned, tool.Matches):
		case float64(pinned) < pinnedShare*float64(limit):
			l.expand(tool)
			l.load(tool, false).fixed = true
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

// asSent returns tool as the model gets it.
func (l *loadedTools) asSent(tool *tools.Tool, compact bool) *tools.Tool {
	switch {
	case !l.overBudget:
		return tool
	case compact:
		return l.forms.compact(tool)
	}
	return l.forms.full(tool)
}

func (l *loadedTools) find(tool *tools.Tool) *entry {
	for _, e := range l.entries {
		if e.tool.Name == tool.Name {
			return e
		}
	}
	return nil
}

// load adds tool to the list. If it is there, it keeps its form.
func (l *loadedTools) load(tool *tools.Tool, compact bool) *entry {
	e := l.find(tool)
	if e == nil {
		e = &entry{tool: l.asSent(tool, compact), compact: compact}
		l.entries = append(l.entries, e)
	}
	e.lastWanted = l.step
	return e
}

// expand gives tool its full form, if it is loaded in the compact one.
func (l *loadedTools) expand(tool *tools.Tool) {
	e := l.find(tool)
	if e != nil && e.compact {
		e.compact = false
		e.tool = l.asSent(tool, false)
	}
}

// countCall loads a tool that has been called. tool may be nil.
func (l *loadedTools) countCall(tool *tools.Tool) {
	if tool != nil && !tool.Hidden && !tool.Internal {
		l.expand(tool)
		l.load(tool, false).calls++
	}
}

// unloadGuesses unloads the tools that earlier turns brought up and never called.
func (l *loadedTools) unloadGuesses() {
	l.entries = slices.DeleteFunc(l.entries, func(e *entry) bool {
		return l.overBudget && !e.fixed && e.calls == 0 && e.lastWanted < l.askedAt
	})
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

package budget

import (
	"cmp"
	"math"
	"slices"

	"agentchat/internal/tools"
)

const (
	maxOverdraft  = 2500 // bytes that a message may load past the budget
	perMessage    = 40   // tools loaded for a user's message, at most
	maxDetailed   = 2    // of those, how many a briefing gives in full
	maxCandidates = 60   // the best matches that they are chosen from
	sizePenalty   = 0.25 // for a message, a match's score is divided by its compact size to this power
	detailShare   = 0.1  // of a message's room, what is kept for sending the best matches in full
)

// room is how many bytes one search may load.
func (l *loadedTools) room() int { return cmp.Or(l.options.ToolBudget, math.MaxInt32) }

func (l *loadedTools) search(query string) []match {
	if l.index == nil {
		l.index = newSearchIndex(l.table.Visible)
	}
	return l.index.search(query)
}

// loadFor loads the tools that message would get if it were a chat's first.
func (l *loadedTools) loadFor(message string) {
	l.askedAt = l.step
	if !l.overBudget {
		return
	}
	matches := l.search(message)
	fresh := *l
	fresh.entries = slices.DeleteFunc(slices.Clone(l.entries), func(e *entry) bool { return !e.fixed })
	fresh.loadBest(matches)
	for _, chosen := range fresh.entries {
		if chosen.fixed {
			continue
		}
		tool := l.table.Get(chosen.tool.Name)
		if chosen.named {
			l.expand(tool)
		}
		e := l.load(tool, chosen.compact)
		e.detailed = chosen.detailed
		e.named = chosen.named
	}
}

// loadBest loads the best matches into what the fixed tools leave of the budget and its overdraft.
// The best are sent in full, and the runners-up in their compact form.
func (l *loadedTools) loadBest(matches []match) {
	room := l.room() + min(l.room()/4, maxOverdraft)
	for _, e := range l.entries {
		if e.fixed && (!e.tool.Internal || e.tool.Name == l.finder.Name) { // our other tools push out no match
			room -= l.size(e.tool)
		}
	}
	room = max(room, l.room()/4)
	namesTool := slices.ContainsFunc(matches, func(m match) bool { return m.named && !l.options.isAlways(m.tool) })
	if !namesTool && slices.ContainsFunc(l.table.Visible, l.options.isAlways) {
		room = l.room() / 4 // most messages are then about the folder, and match other tools only by chance
	}

	chosen, room := l.choose(matches, room)
	slices.SortStableFunc(chosen, bestFirst)
	for i, m := range chosen {
		extra := l.cost(m.tool, false) - l.cost(m.tool, true)
		compact := extra > room
		if !compact {
			room -= extra
		}
		e := l.load(m.tool, compact)
		e.detailed = i < maxDetailed && !compact
		e.named = m.named && !e.compact
	}
}

// choose returns the matches that fit in room in their compact form, and what is left of it for full forms.
// A tool that the message names is loaded at once and in full, if it fits.
func (l *loadedTools) choose(matches []match, room int) (chosen []match, left int) {
	reserve := int(detailShare * float64(room))
	for _, m := range l.byValue(matches[:min(len(matches), maxCandidates)]) {
		switch {
		case len(chosen) == perMessage:
			return chosen, room
		case m.named && l.size(l.forms.full(m.tool)) <= room:
			l.expand(m.tool)
			l.load(m.tool, false)
		case l.cost(m.tool, true) > room-reserve:
			continue
		}
		room -= l.cost(m.tool, true)
		chosen = append(chosen, m)
	}
	return chosen, room
}

// byValue returns matches in the order in which they earn their room: a large tool must match better.
func (l *loadedTools) byValue(matches []match) []match {
	value := make(map[*tools.Tool]float64, len(matches))
	for _, m := range matches {
		value[m.tool] = m.score / math.Pow(float64(l.size(l.forms.compact(m.tool))), sizePenalty)
	}
	return slices.SortedStableFunc(slices.Values(matches), func(a, b match) int {
		return cmp.Compare(value[b.tool], value[a.tool])
	})
}

// cost is what tool takes of a search's room. One that is loaded keeps its form, so that requests keep their prefix.
func (l *loadedTools) cost(tool *tools.Tool, compact bool) int {
	e := l.find(tool)
	switch {
	case e == nil:
		return l.size(l.asSent(tool, compact))
	case e.fixed:
		return 0
	}
	return l.size(e.tool)
}

// loadFound loads the first matches of a search that fit in the budget, and returns them.
// The best is loaded whatever its size, or a large tool could never be used.
func (l *loadedTools) loadFound(matches []match) (found []*tools.Tool) {
	room := max(l.room(), l.cost(matches[0].tool, false))
	for _, m := range matches[:min(len(matches), 2*perSearch)] {
		size := l.cost(m.tool, false)
		if size > room || len(found) == perSearch {
			continue
		}
		room -= size
		if m.named {
			l.expand(m.tool)
		}
		e := l.load(m.tool, false)
		e.detailed = true
		e.named = e.named || m.named
		found = append(found, m.tool)
	}
	return found
}

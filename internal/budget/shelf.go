package budget

import (
	"cmp"
	"math"
	"slices"

	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	// growth is how many budgets the loaded tools may fill before the least used go.
	// Each removal costs the provider's prompt cache, so it is done seldom, and down to afterEviction.
	growth        = 4
	afterEviction = 0.6
	pinnedShare   = 0.75 // of the provider's limit; the rest is kept for searches
	perMessage    = 40   // tools loaded for a user's message, at most
	thrift        = 0.2  // for a message, a match's score is divided by its size to this power
)

// A shelf decides which tools are loaded. It only appends until it is full, so requests keep their prefix.
type shelf struct {
	options *Options
	table   *tools.Table
	loaded  []*entry
	tight   bool                        // not everything fits
	trimmed map[*tools.Tool]*tools.Tool // the form in which each tool is sent while that is so
	catalog *catalog                    // made at the first search
	step    int                         // counts requests
}

type entry struct {
	tool   *tools.Tool
	fixed  bool // local, pinned or our own
	calls  int
	wanted int // the step at which it was last found or called
}

// stock takes a new table, and our own tools. What is loaded keeps its place.
func (s *shelf) stock(table *tools.Table, own []*tools.Tool, tight bool) {
	s.table = table
	s.tight = tight
	limit := s.options.MaxTools
	all := slices.Concat(table.Visible, own)
	s.trim()
	if s.catalog != nil && !slices.EqualFunc(s.catalog.tools, table.Visible, func(a, b *tools.Tool) bool { return a == s.sent(b) }) {
		s.catalog = nil
	}
	s.loaded = slices.DeleteFunc(s.loaded, func(e *entry) bool {
		i := slices.IndexFunc(all, func(t *tools.Tool) bool { return t.Name == e.tool.Name })
		if i >= 0 {
			e.tool = s.sent(all[i])
			e.fixed = false
		}
		return i < 0
	})
	pinned := 0
	left := 0
	for _, tool := range all {
		switch {
		case tool.Server == nil:
			s.load(tool).fixed = true
		case !s.tight:
			s.load(tool)
		case !slices.ContainsFunc(s.options.Pinned, tool.Matches):
		case float64(pinned) < pinnedShare*float64(limit):
			s.load(tool).fixed = true
			pinned++
		default:
			left++
		}
	}
	if left > 0 {
		s.options.Events.Sayf(trace.Warning, "%s cannot stay loaded, since a request takes %d at most; a search reaches them", textutil.Count(left, "pinned tool"), limit)
	}
}

// trim makes the shorter form of each tool that has one. An unchanged tool keeps its own, and so its place in caches.
func (s *shelf) trim() {
	before := s.trimmed
	s.trimmed = nil
	if !s.tight {
		return
	}
	s.trimmed = make(map[*tools.Tool]*tools.Tool, len(s.table.Visible))
	for _, tool := range s.table.Visible {
		s.trimmed[tool] = before[tool]
		if before[tool] != nil {
			continue
		}
		s.trimmed[tool] = tool
		if schema := s.options.Trim(tool.Schema); len(schema) < len(tool.Schema) {
			short := *tool
			short.Schema = schema
			s.trimmed[tool] = &short
		}
	}
}

// sent returns tool as the model gets it.
func (s *shelf) sent(tool *tools.Tool) *tools.Tool { return cmp.Or(s.trimmed[tool], tool) }

func (s *shelf) find(tool *tools.Tool) *entry {
	if i := slices.IndexFunc(s.loaded, func(e *entry) bool { return e.tool.Name == tool.Name }); i >= 0 {
		return s.loaded[i]
	}
	return nil
}

func (s *shelf) load(tool *tools.Tool) *entry {
	e := s.find(tool)
	if e == nil {
		e = &entry{tool: s.sent(tool)}
		s.loaded = append(s.loaded, e)
	}
	e.wanted = s.step
	return e
}

// room is how many bytes one search may load.
func (s *shelf) room() int { return cmp.Or(s.options.ToolBudget, math.MaxInt32) }

// loadFor loads the best matches for the user's message into what the fixed tools leave of the budget.
// A quarter comes on top, most of which the index takes.
func (s *shelf) loadFor(message string) {
	if !s.tight {
		return
	}
	room := s.room() + s.room()/4
	for _, e := range s.loaded {
		if e.fixed {
			room -= e.tool.Size()
		}
	}
	s.loadBest(s.search(message, thrift), perMessage, max(room, s.room()/4))
}

func (s *shelf) search(query string, thrift float64) []*tools.Tool {
	if s.catalog == nil {
		list := make([]*tools.Tool, len(s.table.Visible))
		for i, tool := range s.table.Visible {
			list[i] = s.sent(tool)
		}
		s.catalog = newCatalog(list)
	}
	return s.catalog.search(query, thrift)
}

// loadBest loads the first matches that fit in room, and returns them.
func (s *shelf) loadBest(matches []*tools.Tool, most, room int) (found []*tools.Tool) {
	for _, tool := range matches[:min(len(matches), 2*most)] {
		size := tool.Size()
		if e := s.find(tool); e != nil && e.fixed {
			size = 0
		}
		if size <= room && len(found) < most {
			room = room - size
			found = append(found, s.load(tool).tool)
		}
	}
	return found
}

// offer returns the tools for the next request.
func (s *shelf) offer() []*tools.Tool {
	if s.tight {
		s.evict()
	}
	s.step++
	offered := make([]*tools.Tool, len(s.loaded))
	for i, e := range s.loaded {
		offered[i] = e.tool
	}
	return offered
}

// evict makes room once the shelf is full: the least called go first, and among those the longest unwanted.
// What was asked for since the last request goes last, and only to keep the provider's limit.
func (s *shelf) evict() {
	size := 0
	count := len(s.loaded)
	for _, e := range s.loaded {
		if !e.fixed {
			size += e.tool.Size()
		}
	}
	over := func(share float64) bool {
		return float64(count) > share*float64(s.options.MaxTools) || float64(size) > share*growth*float64(s.room())
	}
	if !over(1) {
		return
	}
	var old, fresh []*entry
	for _, e := range slices.Backward(s.loaded) { // of one search's tools, the worst match goes first
		if !e.fixed && e.wanted == s.step {
			fresh = append(fresh, e)
		} else if !e.fixed {
			old = append(old, e)
		}
	}
	leastUsed := func(a, b *entry) int { return cmp.Or(a.calls-b.calls, a.wanted-b.wanted) }
	slices.SortStableFunc(old, leastUsed)
	slices.SortStableFunc(fresh, leastUsed)
	gone := map[*entry]bool{}
	for i, e := range slices.Concat(old, fresh) {
		if count <= s.options.MaxTools && (i >= len(old) || !over(afterEviction)) {
			break
		}
		size = size - e.tool.Size()
		count = count - 1
		gone[e] = true
	}
	s.loaded = slices.DeleteFunc(s.loaded, func(e *entry) bool { return gone[e] })
}

func sizeOf(list []*tools.Tool) (size int) {
	for _, tool := range list {
		size += tool.Size()
	}
	return size
}

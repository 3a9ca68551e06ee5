// Package budget spends a conversation's context window carefully: it offers the tools that matter,
// and holds back results that are too large.
package budget

import (
	"context"
	"math"
	"slices"
	"sync"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// The default budgets, in bytes.
const (
	DefaultTools  = 12_000
	DefaultResult = 16_000
	DefaultFile   = 64<<10 + 200 // with the line that says how to go on
)

// ScaledDown returns a budget that suits a window of so many tokens, or 0 if that is unknown. It never grows.
func ScaledDown(budget, window int) int {
	// At about three bytes to a token, this is a quarter of the window.
	const least, bytesPerToken, share = 1000, 3, 4
	if window <= 0 {
		return budget
	}
	return min(budget, max(min(window, math.MaxInt32/bytesPerToken)*bytesPerToken/share, least))
}

const (
	findToolsName  = "find_tools"
	readResultName = "read_result"
)

// Options configure a Budget. A budget of 0 is no limit.
type Options struct {
	Table        func(context.Context) (*tools.Table, error) // the tools as they are now
	Events       trace.Sink
	ToolBudget   int
	ResultBudget int
	FileBudget   int                    // for a file's text, if that is more
	Always       func(*tools.Tool) bool // the tools that are offered whatever the budget; may be nil
	ToolSize     func(*tools.Tool) int  // as the model is sent it; nil for its whole definition
	ByName       func() bool            // the model can call a tool that is not in its list; may be nil
	MaxTools     int                    // the provider's limit
	Pinned       []string               // globs of tools that are always loaded
	Folder       func() (string, error) // where held results are kept
	Prefix       func() *loop.Prefix    // what the chat's last request began with, if anything; may be nil
	Guard        Guard
}

func (o *Options) isAlways(tool *tools.Tool) bool { return o.Always != nil && o.Always(tool) }

func (o *Options) callsByName() bool { return o.ByName != nil && o.ByName() }

// A Guard checks a server's held-back output as the model reads it. A server is named by its identity.
type Guard interface {
	Rescan(what string, result tools.Result) tools.Result
	Masking() bool
	MaskExcerpt(server, text string, start, end int) string
	Unmask(server, text string) string
}

// A Budget serves one conversation.
type Budget struct {
	options Options

	mu         sync.Mutex
	loaded     loadedTools
	table      *tools.Table  // loaded's, with our own tools added
	findTools  *tools.Tool   // nil while every tool fits
	readResult *tools.Tool   // nil if no result could be held back
	callTool   *tools.Tool   // nil while every tool fits, or can be called by name
	hasHeld    bool          // a result has been held back
	menu       *Menu         // the last that was made
	question   *loop.Message // the user's message that tools were last loaded for
}

// New returns a Budget with nothing loaded.
func New(options Options) *Budget {
	b := &Budget{options: options}
	b.loaded.options = &b.options
	return b
}

// SetLimits changes the two budgets. It is not called while a call runs.
func (b *Budget) SetLimits(tools, result int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.options.ResultBudget = result
	if tools != b.options.ToolBudget {
		b.setToolBudget(tools)
	}
}

// SetFileLimit changes how much of a file's text comes whole. It is not called while a call runs.
func (b *Budget) SetFileLimit(bytes int) { b.options.FileBudget = bytes }

// setToolBudget unloads every tool, so that the next offer is chosen afresh. The caller holds mu.
func (b *Budget) setToolBudget(bytes int) {
	b.options.ToolBudget = bytes
	b.loaded = loadedTools{options: &b.options, step: b.loaded.step}
	b.question = nil
}

// Shrink implements loop.Budget. It halves what the definitions take, unless the pinned ones take most.
func (b *Budget) Shrink() bool {
	const worthwhile = 1000 // bytes; find_tools itself takes some
	b.mu.Lock()
	defer b.mu.Unlock()
	var all, removable int
	for _, e := range b.loaded.entries {
		all += b.loaded.size(e.tool)
		if !e.fixed {
			removable += b.loaded.size(e.tool)
		}
	}
	if removable < max(worthwhile, all/3) {
		return false
	}
	b.setToolBudget(min(all/2, b.loaded.room()))
	b.options.Events.Sayf(trace.Note, "offering fewer tools to fit the context window; a search finds the rest")
	return true
}

// Offer implements loop.Budget.
func (b *Budget) Offer(ctx context.Context, messages []*loop.Message) ([]*tools.Tool, error) {
	table, err := b.options.Table(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.loaded.step == 0 // the chat may be a resumed one
	if first && slices.ContainsFunc(messages, hasHeldResult) {
		b.hasHeld = true
	}
	b.update(table)
	if first {
		b.loadListed()
		b.loadCalled(messages)
	}
	if question := lastQuestion(messages); question != nil && !isSame(question, b.question) {
		b.question = question
		b.loaded.loadFor(question.Text)
	}
	return b.loaded.offer(), nil
}

// isSame goes by content, since a briefing or a cut gives a message a new address.
func isSame(a, b *loop.Message) bool { return b != nil && a.Turn == b.Turn && a.Text == b.Text }

func lastQuestion(messages []*loop.Message) *loop.Message {
	for _, m := range slices.Backward(messages) {
		if m.Role == loop.User {
			return m
		}
	}
	return nil
}

// Table returns every tool that the model may call, loaded or not.
func (b *Budget) Table(ctx context.Context) (*tools.Table, error) {
	table, err := b.options.Table(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.update(table)
	return b.table, nil
}

// SearchTool returns the name of find_tools, or "" while every tool is offered.
func (b *Budget) SearchTool() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.findTools == nil {
		return ""
	}
	return b.findTools.Name
}

// Called notes a call. A tool that was not loaded is loaded from then on.
func (b *Budget) Called(tool *tools.Tool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loaded.countCall(b.table.Get(tool.Name)) // tool may only stand in for one that does not exist
}

// update takes in a new table, and decides which of our own tools are needed. The caller holds mu.
func (b *Budget) update(table *tools.Table) {
	mayHold := b.hasHeld || b.options.ResultBudget > 0 && len(table.Visible) > 0
	needsCallTool := b.findTools != nil && !b.options.callsByName()
	if b.loaded.table == table && mayHold == (b.readResult != nil) && needsCallTool == (b.callTool != nil) {
		return
	}
	var own []*tools.Tool
	b.readResult = nil
	if mayHold {
		b.readResult = b.newReadResult()
		own = append(own, b.readResult)
	}
	tooLarge := b.options.ToolBudget > 0 && b.loaded.size(table.Visible...) > b.options.ToolBudget
	tooMany := len(table.Visible)+len(own) > b.options.MaxTools
	b.findTools = nil
	b.callTool = nil
	if tooLarge || tooMany {
		b.findTools = b.newFindTools(table)
		own = append(own, b.findTools)
	}
	if b.findTools != nil && !b.options.callsByName() {
		b.callTool = b.newCallTool()
		own = append(own, b.callTool)
	}
	for _, tool := range own {
		tool.Name = freeName(table, tool.Name)
		tool.Internal = true
	}
	b.table = table.With(own)
	b.loaded.finder = b.findTools
	b.loaded.update(table, own, b.findTools != nil)
}

// loadListed loads the tools that an earlier run of the chat listed, in their order and form.
func (b *Budget) loadListed() {
	if b.options.Prefix == nil || b.options.Prefix() == nil {
		return
	}
	var listed []*entry
	for _, shown := range b.options.Prefix().Tools {
		if b.shownAs(shown) != nil {
			listed = append(listed, b.loaded.load(b.table.Get(shown.Name), shown.Form == compactForm))
		}
	}
	others := slices.DeleteFunc(b.loaded.entries, func(e *entry) bool { return slices.Contains(listed, e) })
	b.loaded.entries = slices.Concat(listed, others)
}

// loadCalled loads the tools that an earlier run of the chat used, since "do it again" names none.
func (b *Budget) loadCalled(messages []*loop.Message) {
	for _, m := range messages {
		for _, call := range m.Calls {
			b.loaded.countCall(b.table.Get(call.Name))
		}
	}
	b.loaded.step++ // they are old, so the usual limits hold
}

// freeName keeps one of our tools from taking the name of a server's.
func freeName(table *tools.Table, name string) string {
	for table != nil && table.Get(name) != nil {
		name = "agentchat_" + name
	}
	return name
}

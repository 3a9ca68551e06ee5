// Package budget is the loop's Toolbox. It spends the context window carefully:
// it offers the tools that matter, and holds back results that are too large.
package budget

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"sync"
	"time"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// The default budgets, in bytes.
const (
	DefaultTools  = 12_000
	DefaultResult = 16_000
)

const (
	maxTogether    = 16 // read-only calls that run at once
	findToolsName  = "find_tools"
	readResultName = "read_result"
)

// Options configure a Box. A budget of 0 is no limit.
type Options struct {
	Table        func(context.Context) (*tools.Table, error) // the tools as they are now
	Events       trace.Sink
	ToolBudget   int
	ResultBudget int
	MaxTools     int      // the provider's limit
	Pinned       []string // globs of tools that are always loaded
	Folder       func() (string, error)
	// Trim returns a schema without what the model has no use for. It is called only when not all tools fit.
	Trim func(json.RawMessage) json.RawMessage
	// Rescan checks a server's held-back output again as the model reads it.
	Rescan func(what string, result tools.Result) tools.Result
}

// A Box serves one chat.
type Box struct {
	options Options

	mu      sync.Mutex
	shelf   shelf
	finder  *tools.Tool   // find_tools, if not everything fits
	reader  *tools.Tool   // read_result, once a result has been held back
	holding bool          // one has been
	asked   *loop.Message // the user's message that tools were last loaded for
}

// New returns a Box with nothing loaded.
func New(options Options) *Box {
	b := &Box{options: options}
	b.shelf.options = &b.options
	return b
}

// Offer implements loop.Toolbox.
func (b *Box) Offer(ctx context.Context, messages []*loop.Message) ([]*tools.Tool, error) {
	table, err := b.options.Table(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.shelf.step == 0 // the chat may be a resumed one
	b.holding = b.holding || first && slices.ContainsFunc(messages, hasHeldResult)
	b.stock(table)
	if first {
		b.loadCalled(messages)
	}
	for _, m := range slices.Backward(messages) {
		if m.Role == loop.User {
			if m != b.asked {
				b.asked = m
				b.shelf.loadFor(m.Text)
			}
			break
		}
	}
	return b.shelf.offer(), nil
}

// stock brings the shelf up to date, if anything has changed. The caller holds mu.
func (b *Box) stock(table *tools.Table) {
	if b.shelf.table == table && b.holding == (b.reader != nil) {
		return
	}
	var own []*tools.Tool
	if b.holding {
		b.reader = b.readResult()
		own = append(own, b.reader)
	}
	budget := b.options.ToolBudget
	b.finder = nil
	if budget > 0 && sizeOf(table.Visible) > budget || len(table.Visible)+len(own) > b.options.MaxTools {
		b.finder = b.findTools(table)
		own = append(own, b.finder)
	}
	for _, tool := range own {
		tool.Name = ownName(table, tool.Name)
	}
	b.shelf.stock(table, own, b.finder != nil)
}

// loadCalled loads the tools that an earlier run of the chat used, since "do it again" names none.
func (b *Box) loadCalled(messages []*loop.Message) {
	for _, m := range messages {
		for _, call := range m.Calls {
			b.count(b.shelf.table.Get(call.Name))
		}
	}
	b.shelf.step++ // they are old, so the usual limits hold
}

// count notes a call. A tool that was not loaded is from then on.
func (b *Box) count(tool *tools.Tool) {
	if tool != nil && !tool.Hidden && tool.Server != nil {
		b.shelf.load(tool).calls++
	}
}

// ownName keeps one of our tools from taking the name of a server's.
func ownName(table *tools.Table, name string) string {
	for table != nil && table.Get(name) != nil {
		name = "agentchat_" + name
	}
	return name
}

// Run implements loop.Toolbox. Neighbouring read-only calls run together; any other runs alone.
func (b *Box) Run(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	return func(yield func(loop.Call, tools.Result) bool) {
		for rest := calls; len(rest) > 0; {
			batch := b.nextBatch(ctx, rest)
			results := make([]chan tools.Result, len(batch))
			for i, tool := range batch {
				call := rest[i]
				done := make(chan tools.Result, 1)
				results[i] = done
				finish := Announce(b.options.Events, call.ID, tool, call.Args)
				if len(batch) == 1 { // the usual case is spared a goroutine, whose stack would have to grow
					done <- finish(b.call(ctx, tool, call.Args))
				} else {
					go func() { done <- finish(b.call(ctx, tool, call.Args)) }()
				}
			}
			for i, done := range results {
				if !yield(rest[i], <-done) {
					return
				}
			}
			rest = rest[len(batch):]
		}
	}
}

func (b *Box) call(ctx context.Context, tool *tools.Tool, args json.RawMessage) tools.Result {
	result := tool.Run(ctx, tools.Call{Args: args})
	// Our own answers are bounded already, and a page that was held in turn could never be read.
	if tool.Server == nil && (tool.OwnName == findToolsName || tool.OwnName == readResultName) {
		return result
	}
	return b.Hold(tool.Server, result)
}

// nextBatch returns the tools for as many of the first calls as may run together.
func (b *Box) nextBatch(ctx context.Context, calls []loop.Call) (batch []*tools.Tool) {
	table, err := b.options.Table(ctx) // afresh, since the call before may have changed it
	if ctx.Err() != nil {
		return []*tools.Tool{failing(calls[0].Name, "the turn was cancelled, so the call was not run")}
	} else if err != nil {
		return []*tools.Tool{failing(calls[0].Name, "the call was not run: "+err.Error())}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stock(table)
	for _, call := range calls[:min(len(calls), maxTogether)] {
		tool := b.resolve(call)
		if len(batch) > 0 && (!tool.ReadOnly || !batch[0].ReadOnly) {
			break
		}
		b.count(tool)
		batch = append(batch, tool)
	}
	return batch
}

// resolve returns what to run for call. A tool that is known but not loaded just runs.
func (b *Box) resolve(call loop.Call) *tools.Tool {
	if call.Problem != "" {
		return failing(call.Name, call.Problem)
	}
	for _, tool := range []*tools.Tool{b.shelf.table.Get(call.Name), b.finder, b.reader} {
		if tool != nil && tool.Name == call.Name {
			return tool
		}
	}
	advice := "use one of those offered"
	if meant, err := b.shelf.table.Find(call.Name); err == nil { // small models leave the server's prefix out
		advice = "did you mean " + meant.Name + "?"
	} else if b.finder != nil {
		advice = "search for one with " + b.finder.Name
	}
	return failing(call.Name, "there is no tool called "+call.Name+"; "+advice)
}

// failing stands in for a tool that cannot be run, so that the failure is traced like any other.
func failing(name, why string) *tools.Tool {
	return &tools.Tool{Name: name, Hints: tools.Hints{ReadOnly: true},
		Run: func(context.Context, tools.Call) tools.Result { return tools.Failf("%s", why) }}
}

// Announce sends the event for a call, and returns the function that sends the one for its result.
func Announce(events trace.Sink, id string, tool *tools.Tool, args json.RawMessage) (finish func(tools.Result) tools.Result) {
	began := time.Now()
	events(trace.Event{Type: trace.ToolCall, ID: id, Tool: tool.Name, Origin: tool.Origin(), Arguments: args})
	return func(result tools.Result) tools.Result {
		events(trace.Event{Type: trace.ToolResult, ID: id, Tool: tool.Name, Origin: tool.Origin(),
			Text: result.String(), Failed: result.Failed, Millis: time.Since(began).Milliseconds()})
		return result
	}
}

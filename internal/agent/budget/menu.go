package budget

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/tools"
)

// A Menu is the tools for a model that another host drives. Such a host cannot be made to load a tool, so past the
// budget the list is fixed, and the rest are found and called through it. A Menu is never changed.
type Menu struct {
	Listed []*tools.Tool

	from  *tools.Table
	table *tools.Table // from, with our own tools
	fixed *fixedTools  // nil while every tool fits
}

type fixedTools struct{ find, callRead, call *tools.Tool }

// Menu returns the tools as they are now. It is the same Menu until they change.
func (b *Budget) Menu(ctx context.Context) (*Menu, error) {
	table, err := b.options.Table(ctx)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.menu != nil && b.menu.from == table {
		return b.menu, nil
	}
	b.hasHeld = true
	b.update(table)
	menu := &Menu{from: table}
	// The host has resources of its own, so it is spared the tools that agentchat adds for them.
	isOurs := func(tool *tools.Tool) bool { return tool.Definition == nil }
	menu.Listed = slices.DeleteFunc(slices.Clone(table.Visible), isOurs)
	wasFixed := b.menu != nil && b.menu.fixed != nil
	if wasFixed || b.options.ToolBudget > 0 && b.loaded.size(menu.Listed...) > b.options.ToolBudget {
		menu.fixed = b.newFixedTools(table)
	}
	own := []*tools.Tool{b.readResult}
	if fixed := menu.fixed; fixed != nil {
		own = []*tools.Tool{fixed.find, fixed.callRead, fixed.call, b.readResult}
		menu.Listed = slices.DeleteFunc(menu.Listed, func(tool *tools.Tool) bool {
			return !slices.ContainsFunc(b.options.Pinned, tool.Matches)
		})
	}
	menu.Listed = append(menu.Listed, own...)
	menu.table = table.With(own)
	b.menu = menu
	return menu, nil
}

func (b *Budget) newFixedTools(table *tools.Table) *fixedTools {
	const namesRoom = 1500
	about := "Search for tools, and get their names and schemas. Use it when no listed tool fits. Available:\n" +
		listNames(table.Visible, namesRoom)
	fixed := &fixedTools{
		find: tools.Define(findToolsName, about, tools.Hints{ReadOnly: true}, b.describeMatches),
		callRead: &tools.Tool{
			Name: "call_read_tool", Description: "Call a tool that find_tools marks readOnly.",
			Schema: json.RawMessage(callSchema), Hints: tools.Hints{ReadOnly: true, OpenWorld: true},
		},
		call: &tools.Tool{
			Name: callToolName, Description: "Call any tool that find_tools gives, also one that writes.",
			Schema: json.RawMessage(callSchema), Hints: tools.Hints{Destructive: true, OpenWorld: true},
		},
	}
	for _, tool := range []*tools.Tool{fixed.find, fixed.callRead, fixed.call} {
		tool.Name = freeName(table, tool.Name)
		tool.Internal = true
	}
	return fixed
}

// describeMatches gives a line for each tool that matches. The best is given whatever its size.
func (b *Budget) describeMatches(_ context.Context, args findArgs) tools.Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	matches := b.loaded.search(strings.TrimSpace(args.Query))
	if len(matches) == 0 {
		return tools.Result{Text: noMatch}
	}
	room := min(b.options.ToolBudget, DefaultTools)
	var lines []string
	for _, found := range matches[:min(len(matches), perSearch)] {
		tool := found.tool
		if lines == nil || tool.Size() <= room {
			room -= tool.Size()
			lines = append(lines, definitionLine(tool))
		}
	}
	return tools.Result{Text: strings.Join(append(lines, "If none does what was asked, "+tellTheUser), "\n")}
}

// Get returns the tool called name, listed or not, or nil.
func (m *Menu) Get(name string) *tools.Tool { return m.table.Get(name) }

// Unwrap returns the call that a call of call_tool or call_read_tool stands for, and any other as it is.
func (m *Menu) Unwrap(tool *tools.Tool, args json.RawMessage) (*tools.Tool, json.RawMessage, error) {
	if m.fixed == nil || tool != m.fixed.call && tool != m.fixed.callRead {
		return tool, args, nil
	}
	inner, given, err := unwrap(m.table, m.fixed.find, args)
	if err != nil {
		return nil, nil, err
	}
	if tool == m.fixed.callRead && !inner.ReadOnly {
		return nil, nil, fmt.Errorf("%s may write, so it was not run; use %s", inner.Name, m.fixed.call.Name)
	}
	return inner, given, nil
}

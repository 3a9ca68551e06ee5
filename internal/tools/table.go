package tools

import (
	"fmt"
	"slices"
	"strings"
)

// A Table is the tools of a chat at one moment. A change makes a new Table.
type Table struct {
	Visible []*Tool
	byName  map[string]*Tool
	extra   []*Tool
}

// Get returns the tool called name, hidden or not, or nil.
func (t *Table) Get(name string) *Tool {
	for _, tool := range t.extra {
		if tool.Name == name {
			return tool
		}
	}
	return t.byName[name]
}

// With returns a Table in which Get also finds a few tools of one conversation's own.
func (t *Table) With(extra []*Tool) *Table {
	return &Table{Visible: t.Visible, byName: t.byName, extra: extra}
}

// Find is Get for a name that a person wrote: it also takes server__tool where there is no prefix,
// and a tool's own name if no other has it.
func (t *Table) Find(name string) (*Tool, error) {
	if tool := t.Get(name); tool != nil {
		return tool, nil
	}
	var found []*Tool
	for _, tool := range t.Visible {
		if tool.OwnName == name || tool.Server != nil && tool.Server.Name+"__"+tool.OwnName == name {
			found = append(found, tool)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no tool called %s", name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("%s could be %s or %s", name, found[0].Name, found[1].Name)
}

// Merge joins local and MCP tools. Where an MCP tool's own name is a local tool's, the MCP one
// wins, or with strict the local one. Each server with such a clash gives one warning.
func Merge(local, remote []*Tool, strict bool) (table *Table, warnings []string) {
	losers, warnings := settleClashes(local, remote, strict)
	table = &Table{byName: make(map[string]*Tool, len(local)+len(remote))}
	for _, tool := range slices.Concat(local, remote) {
		switch {
		case losers[tool]:
		case table.byName[tool.Name] == nil:
			table.byName[tool.Name] = tool
			if !tool.Hidden {
				table.Visible = append(table.Visible, tool)
			}
		case !tool.Hidden:
			warning := fmt.Sprintf("%s from %s is skipped: the name is taken", tool.Name, tool.Origin())
			warnings = append(warnings, warning)
		}
	}
	return table, warnings
}

func settleClashes(local, remote []*Tool, strict bool) (losers map[*Tool]bool, warnings []string) {
	losers = map[*Tool]bool{}
	var servers []string
	clashes := map[string][]string{}
	for _, tool := range remote {
		i := slices.IndexFunc(local, func(rival *Tool) bool { return rival.Name == tool.OwnName })
		if i < 0 || tool.Hidden {
			continue
		}
		if strict {
			losers[tool] = true
		} else {
			losers[local[i]] = true
		}
		server := tool.Server.Name
		if clashes[server] == nil {
			servers = append(servers, server)
		}
		clashes[server] = append(clashes[server], tool.OwnName)
	}
	for _, server := range servers {
		warnings = append(warnings, clashWarning(server, clashes[server], strict))
	}
	return losers, warnings
}

func clashWarning(server string, names []string, strict bool) string {
	clash := strings.Join(names, ", ") + " from " + server
	switch {
	case strict && len(names) == 1:
		return clash + " is skipped: strict mode keeps the local tool"
	case strict:
		return clash + " are skipped: strict mode keeps the local tools"
	case len(names) == 1:
		return clash + " replaces the local tool (--strict keeps the local one)"
	}
	return clash + " replace the local tools (--strict keeps the local ones)"
}

// Find returns the tool called name, or nil.
func Find(offered []*Tool, name string) *Tool {
	for _, tool := range offered {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}

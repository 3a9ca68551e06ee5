package tools

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"agentchat/internal/base/textutil"
)

// genericPrefixes are what models put before a tool's name out of habit.
var genericPrefixes = []string{"", "function", "functions", "tool", "tools", "mcp", "defaultapi"}

// Intended returns the tool that a model means by name, or nil if that takes a guess. Case and punctuation do not
// count, and the server's name may be missing, shortened or lengthened.
// Hidden tools count too, so that a call to one cannot slip to its namesake on another server.
func (t *Table) Intended(name string) *Tool {
	if tool := t.Get(name); tool != nil {
		return tool
	}
	written := lettersOf(name)
	var whole, partial []*Tool
	for _, tool := range slices.AppendSeq(slices.Clone(t.extra), maps.Values(t.byName)) {
		prefix, endsInOwnName := strings.CutSuffix(written, lettersOf(tool.OwnName))
		switch {
		case written == "" || prefix == written:
		case written == lettersOf(tool.Name):
			whole = append(whole, tool)
		case endsInOwnName && mayMeanServer(prefix, tool.Server):
			partial = append(partial, tool)
		}
	}
	if whole == nil {
		whole = partial
	}
	if len(whole) != 1 {
		return nil
	}
	return whole[0]
}

func mayMeanServer(prefix string, server *Server) bool {
	if slices.Contains(genericPrefixes, prefix) {
		return true
	}
	if server == nil {
		return false
	}
	const shortest = 4 // or git would pass for github
	name := lettersOf(server.Name)
	prefix = strings.TrimPrefix(strings.TrimPrefix(prefix, "functions"), "mcp")
	related := strings.HasPrefix(prefix, name) || strings.HasPrefix(name, prefix)
	return prefix == name || related && min(len(prefix), len(name)) >= shortest
}

// Similar returns the names of up to three visible tools that are spelt much like name, the closest first.
func (t *Table) Similar(name string) (names []string) {
	const most, longest = 3, 200
	written := lettersOf(textutil.Clip(name, longest))
	distances := map[string]int{}
	for _, tool := range t.Visible {
		own := lettersOf(tool.OwnName)
		distance := min(editDistance(written, lettersOf(tool.Name)), editDistance(written, own))
		if own != "" && strings.HasSuffix(written, own) { // the right tool of the wrong server
			distance = min(distance, 1)
		}
		if distance <= max(len(own)/3, 1) {
			distances[tool.Name] = distance
			names = append(names, tool.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return distances[a] - distances[b] })
	return names[:min(len(names), most)]
}

// lettersOf returns name in lower case, without its punctuation.
func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// editDistance counts the bytes that must be added, removed or changed to make b of a.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			changed := diagonal
			if a[i] != b[j] {
				changed++
			}
			diagonal = row[j+1]
			row[j+1] = min(changed, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

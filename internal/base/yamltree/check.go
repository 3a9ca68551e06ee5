package yamltree

import (
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

// CheckMap reports whether n is a map, and complains of keys other than known, if there are any.
// A key that begins with x- is the author's own, as for an anchor.
func CheckMap(n *rawjson.Node, what string, known []string, complain func(line int, format string, args ...any)) bool {
	if n.Kind != rawjson.Map {
		complain(n.Line, "%s must be a map", what)
		return false
	}
	for _, child := range n.Children() {
		if known != nil && !slices.Contains(known, child.Key) && !strings.HasPrefix(child.Key, "x-") {
			complain(child.Line, "unknown key %s in %s; it takes %s", child.Key, what, strings.Join(known, ", "))
		}
	}
	return true
}

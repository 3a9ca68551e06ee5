package coach

import (
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// What a tool is, by its schema and annotations.

func writes(tool *tools.Tool) bool { return !tool.ReadOnly }

// edits reports whether tool replaces a part of a file.
func edits(tool *tools.Tool) bool {
	takes := func(key string) bool { return gjson.GetBytes(tool.Schema, "properties."+key).Exists() }
	return writes(tool) && hasPath(tool) && slices.ContainsFunc([]string{"old", "edits"}, takes)
}

func hasPath(tool *tools.Tool) bool {
	return gjson.GetBytes(tool.Schema, "properties."+pathArgument).Exists()
}

// readsPath reports whether tool only reads, and needs nothing but a path.
func readsPath(tool *tools.Tool) bool {
	isOther := func(key gjson.Result) bool { return key.Str != pathArgument }
	return tool.ReadOnly && hasPath(tool) &&
		!slices.ContainsFunc(gjson.GetBytes(tool.Schema, "required").Array(), isOther)
}

func isBeside(tool, other *tools.Tool) bool {
	return other != nil && tool.Server != nil && other.Server != nil && other.Server.Name == tool.Server.Name
}

// canHarm reports whether a wrong call could lose data. Only then are examples and thoughts worth their time.
func canHarm(offered []*tools.Tool) bool {
	return slices.ContainsFunc(offered, func(tool *tools.Tool) bool { return tool.Destructive })
}

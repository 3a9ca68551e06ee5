package model

import (
	"strings"

	"agentchat/internal/base/schema"
	"agentchat/internal/tools"
)

// reducible names the tools that reducing would change.
func reducible(offered []*tools.Tool) (names []string) {
	for _, tool := range offered {
		if schema.Reducible(tool.Schema) || schema.ReduceDescription(tool.Description) != tool.Description {
			names = append(names, tool.Name)
		}
	}
	return names
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

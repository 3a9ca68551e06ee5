package executor

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// searchArguments are where servers take what a search looks for.
var searchArguments = []string{"pattern", "query", "regex"}

// maxHits is how many of the paths in a search's result are looked at.
const maxHits = 500

// Paths returns the local paths that a call names and, if it is a search, those that its result names.
// They need not exist.
func (e *Executor) Paths(tool *tools.Tool, args json.RawMessage, result tools.Result) (named, hits []string) {
	c := e.files.callOf(tool, args)
	if c.folders == nil {
		return nil, nil
	}
	if _, isSearch := c.text(searchArguments); isSearch && tool.ReadOnly {
		hits = c.locateAll(hitNames(result), maxHits)
	}
	return c.locateAll(c.pathNames(), maxNames), hits
}

// pathNames returns the path argument or, without one, whatever may be a path: an argument, or a word of a command.
func (c fileCall) pathNames() (names []string) {
	if name, found := c.text(pathArguments); found {
		return []string{name}
	}
	for _, member := range c.args {
		for _, text := range stringsOf(c.args.Get(member.Key)) {
			if slices.Contains(searchArguments, member.Key) && !strings.Contains(text, "/") {
				continue
			}
			line, _, _ := strings.Cut(text, "\n")
			names = append(names, line)
			names = append(names, strings.FieldsFunc(line, isShellPunctuation)...)
		}
	}
	return names
}

// hitNames takes each line for PATH or PATH:MORE.
func hitNames(result tools.Result) (names []string) {
	for _, text := range append(stringsOf(gjson.ParseBytes(result.Structured)), result.Text) {
		for line := range strings.Lines(text) {
			name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
			if strings.ContainsAny(name, `/\`) {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(names)
}

func (c fileCall) locateAll(names []string, most int) (paths []string) {
	for _, name := range names[:min(len(names), most)] {
		if name == "" || len(name) > maxPathBytes {
			continue
		}
		for _, folder := range c.folders {
			paths = append(paths, locate(folder, strings.TrimPrefix(name, "file://")))
		}
	}
	return paths
}

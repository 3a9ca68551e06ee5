package coach

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

const (
	maxStores     = 3
	maxStoreBytes = 1500
)

// lookInStores returns what the small stores hold, such as a memory server. A small model would make that up.
func (l *Looker) lookInStores(ctx context.Context) (shown []loop.Attachment) {
	var tried []*tools.Tool
	for _, tool := range l.Others {
		isTried := func(other *tools.Tool) bool { return isBeside(tool, other) }
		if len(tried) == maxStores || slices.ContainsFunc(tried, isTried) || !showsStore(tool, l.Others) {
			continue
		}
		tried = append(tried, tool)
		result, ran := l.Call(ctx, tool, []byte("{}"))
		text := result.Unwrapped().String()
		isWhole := ran && !result.Failed && !result.Partial && result.Caution == "" && len(text) <= maxStoreBytes
		last := l.lastShown(loop.Store, tool.Server.Name)
		if isWhole && text != last && (last != "" || !isEmpty(text)) {
			shown = append(shown, loop.Attachment{
				Kind: loop.Store, URI: tool.Server.Name, Content: tools.Result{Text: text}, LookedWith: tool.Name,
			})
		}
	}
	return shown
}

// showsStore reports whether tool takes no argument, and reads a closed server that is written to and has no files.
func showsStore(tool *tools.Tool, all []*tools.Tool) bool {
	hasArguments := len(gjson.GetBytes(tool.Schema, "properties").Map()) > 0
	if !tool.ReadOnly || tool.OpenWorld || tool.Definition == nil || hasArguments {
		return false
	}
	siblings := slices.DeleteFunc(slices.Clone(all), func(other *tools.Tool) bool { return !isBeside(tool, other) })
	return slices.ContainsFunc(siblings, writes) && !slices.ContainsFunc(siblings, hasPath)
}

// isEmpty reports whether text is nothing but empty lists.
func isEmpty(text string) bool {
	empty := text == "" || gjson.Valid(text)
	gjson.Parse(text).ForEach(func(_, value gjson.Result) bool {
		empty = empty && value.IsArray() && len(value.Array()) == 0
		return empty
	})
	return empty
}

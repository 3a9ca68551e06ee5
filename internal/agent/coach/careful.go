package coach

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
)

var words = textutil.Pattern(`[\pL\pN][\pL\pN.]*`)

// CheckReplace implements executor.Hook. It stops a write that drops most of a file, unless the user confirms that.
// A small model takes a write for an append, and may write our tag in place of the result that it stands around.
func (c Coach) CheckReplace(ctx context.Context, name, old, content string) (objection string) {
	if resultMark().MatchString(content) && !resultMark().MatchString(old) {
		return "Nothing was written. The content cannot refer to a result. Write out the text itself, word for word."
	}
	if !dropsMost(content, old) {
		return ""
	}
	resume := timeout.Pause(ctx)
	defer resume()
	if c.Ask.Confirm(ctx, locale.Sprintf("This would erase most of the text of %s.", name), "Replace it?") {
		return ""
	}
	return "Nothing was changed: this would erase the old text of " + name +
		". This tool neither appends to a file nor deletes one. To add text, copy all the old text into content too."
}

// dropsMost reports whether content lacks over half of the words of old.
func dropsMost(content, old string) bool {
	kept := map[string]bool{}
	for _, word := range words().FindAllString(content, -1) {
		kept[word] = true
	}
	all := words().FindAllString(old, -1)
	lost := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return kept[word] })
	return len(lost) > 1 && 2*len(lost) > len(all)
}

// Amend implements executor.Hook. It tells the model what has happened on disk, and gives totals, since it miscounts.
func (c Coach) Amend(tool *tools.Tool, namesFile bool, result tools.Result) tools.Result {
	const manyLines = 4
	var advice string
	lines := strings.Count(strings.TrimSpace(result.Unwrapped().String()), "\n") + 1
	switch {
	case result.Failed || tool.Internal:
	case !tool.ReadOnly && c.Changed() != nil:
		advice = "[Changed on disk so far: " + textutil.Brief(strings.Join(c.Changed(), ", "), 300) + "]"
	case !tool.ReadOnly && namesFile:
		advice = "[Nothing has changed on disk.]"
	case tool.ReadOnly && lines >= manyLines && !result.Partial:
		advice = fmt.Sprintf("[%d lines]", lines)
	}
	result.Advice = strings.TrimSpace(result.Advice + "\n" + advice)
	return result
}

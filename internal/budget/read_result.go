package budget

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

// matchContext is how many bytes are shown on each side of a match in a long line.
const matchContext = 400

type readArgs struct {
	ID      string `json:"id"`
	Pattern string `json:"pattern,omitempty" jsonschema:"text or a regular expression; only matching lines are returned"` //nolint:lll // a tag cannot be split
	Offset  int    `json:"offset,omitempty" jsonschema:"the byte to start at"`
}

func (b *Budget) newReadResult() *tools.Tool {
	const description = "Search or page a large result that was held back."
	return tools.Define(readResultName, description, tools.Hints{ReadOnly: true}, b.read)
}

func (b *Budget) read(_ context.Context, args readArgs) tools.Result {
	folder, err := b.options.Folder()
	if err != nil {
		return tools.Failf("%v", err)
	}
	whole, err := load(folder, args.ID)
	switch {
	case err != nil:
		return tools.Failf("%v", err)
	case whole.Text == "":
		return tools.Failf("no result is held as %q; use the id from the start of the result", args.ID)
	case args.Offset < 0 || args.Offset >= len(whole.Text):
		return tools.Failf("the offset is outside the result, which has %d bytes", len(whole.Text))
	}
	start := len(textutil.Clip(whole.Text, args.Offset))
	result := tools.Result{Text: pageOf(whole.Text, start, b.page())}
	if args.Pattern != "" {
		result.Text = matchesOf(whole.Text, args.Pattern, start, b.page())
	}
	if whole.Server != "" {
		result = b.options.Rescan("a held-back result of "+whole.Server, result)
	}
	return result
}

func pageOf(text string, start, size int) string {
	page := textutil.Clip(text[start:], size)
	if end := start + len(page); end < len(text) {
		return fmt.Sprintf("%s\n[%d of %d bytes; go on with offset %d]", page, end, len(text), end)
	}
	return page
}

// matchesOf returns the lines that match, each after its offset. Of a long line it shows only the match's surroundings.
func matchesOf(text, pattern string, start, size int) string {
	// Models mean it as plain text as often as not, so it matches either way.
	expression := regexp.QuoteMeta(pattern)
	if _, err := regexp.Compile(pattern); err == nil {
		expression += "|(?:" + pattern + ")"
	}
	search, err := regexp.Compile("(?im)" + expression)
	if err != nil {
		return "The pattern cannot be used: " + err.Error()
	}
	var out strings.Builder
	reach := min(matchContext, size/2)
	for at := start; at < len(text); {
		match := search.FindStringIndex(text[at:])
		if match == nil || at+match[0] == len(text) {
			break
		}
		found := at + match[0]
		from := len(textutil.Clip(text, max(found-reach, 0)))
		from += strings.LastIndexByte(text[from:found], '\n') + 1
		line, _, ended := strings.Cut(textutil.Clip(text[from:], found-from+reach), "\n")
		if out.Len() > 0 && out.Len()+len(line) > size {
			return out.String() + fmt.Sprintf("[more matches follow; go on with offset %d]", found)
		}
		fmt.Fprintf(&out, "@%d %s\n", from, line)
		at = from + len(line)
		if ended {
			at++
		} else if at < len(text) { // back from the cut, which may have split the next match
			at = len(textutil.Clip(text, found+reach/2))
		}
	}
	if out.Len() == 0 {
		return "Nothing matches."
	}
	return out.String()
}

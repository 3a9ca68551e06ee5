package budget

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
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
	tool := tools.Define(readResultName, description, tools.Hints{ReadOnly: true}, b.read)
	tool.ReadsHeld = true
	return tool
}

func (b *Budget) read(ctx context.Context, args readArgs) tools.Result {
	folder, err := b.options.Folder()
	if err != nil {
		return tools.Failf("%v", err)
	}
	whole, err := load(folder, args.ID)
	if err != nil {
		return tools.Failf("%v", err)
	}
	r := b.newReader(whole)
	if r.text == "" {
		return tools.Failf("no result is held as %q; use the id from the start of the result", args.ID)
	}
	if args.Offset < 0 || args.Offset >= len(r.text) {
		return tools.Failf("the offset is outside the result, which has %d bytes", len(r.text))
	}
	start := len(textutil.Clip(r.text, args.Offset))
	var result tools.Result
	if args.Pattern == "" {
		result.Text = r.page(start, b.page())
	} else {
		result.Text = r.matches(ctx, args.Pattern, start, b.page())
	}
	if whole.Server != "" {
		result = b.options.Guard.Rescan("a held-back result of "+whole.Server, result)
	}
	return result
}

// A reader shows parts of a held result. Only what it shows is masked, since masking all could take long.
type reader struct {
	text   string // which offsets count in
	server string // the identity of its source
	masker Guard  // nil if nothing is masked
}

func (b *Budget) newReader(whole held) reader {
	structured, text := tools.SplitStructured(whole.Text)
	r := reader{text: unfold(text), server: whole.Identity}
	if whole.IsFile {
		r.text = whole.Text
	} else if structured != nil {
		r.text = strings.TrimSuffix(unfold(string(structured))+"\n"+r.text, "\n")
	}
	if whole.Server != "" && (whole.Masked || b.options.Guard.Masking()) {
		r.masker = b.options.Guard
	}
	return r
}

// unfold writes out the strings of a JSON text, so that a file inside it has its own lines and no escape hides a value.
func unfold(text string) string {
	if !strings.Contains(text, `\`) || !rawjson.IsJSON(text) {
		return text
	}
	var out strings.Builder
	for {
		at := strings.IndexByte(text, '"')
		if at < 0 {
			return out.String() + text
		}
		literal := gjson.Parse(text[at:])
		content := unfold(literal.Str)
		if strings.Contains(content, "\n") {
			content = "\n" + strings.TrimSuffix(content, "\n") + "\n"
		}
		out.WriteString(text[:at] + `"` + content + `"`)
		text = text[at+len(literal.Raw):]
	}
}

// excerpt returns up to size bytes from start, as the model may see them, and where they end.
func (r reader) excerpt(start, size int) (shown string, end int) {
	end = start + len(textutil.Clip(r.text[start:], size))
	if r.masker == nil {
		return r.text[start:end], end
	}
	return r.masker.MaskExcerpt(r.server, r.text, start, end), end
}

func (r reader) page(start, size int) string {
	page, end := r.excerpt(start, size)
	if end < len(r.text) {
		return fmt.Sprintf("%s\n[%d of %d bytes; go on with offset %d]", page, end, len(r.text), end)
	}
	return page
}

// matches returns the lines that match, each after its offset. Of a long line it shows only the match's surroundings.
func (r reader) matches(ctx context.Context, pattern string, start, size int) string {
	search, err := r.compile(pattern)
	if err != nil {
		return "The pattern cannot be used: " + err.Error()
	}
	var out strings.Builder
	text := r.text
	reach := min(matchContext, size/2)
	for at := start; at < len(text) && ctx.Err() == nil; {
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
		shown, end := r.excerpt(from, len(line))
		fmt.Fprintf(&out, "@%d %s\n", from, shown)
		at = end
		if ended {
			at++
		} else if at < len(text) { // back from the cut, which may have split the next match
			at = len(textutil.Clip(text, found+reach/2))
		}
	}
	return cmp.Or(out.String(), "Nothing matches.")
}

// compile matches pattern as plain text too, since models mean that as often as not. It may hold placeholders.
func (r reader) compile(pattern string) (*regexp.Regexp, error) {
	if r.masker != nil {
		pattern = r.masker.Unmask(r.server, pattern)
	}
	expression := regexp.QuoteMeta(pattern)
	if _, err := regexp.Compile(pattern); err == nil {
		expression += "|(?:" + pattern + ")"
	}
	return regexp.Compile("(?im)" + expression)
}

package budget

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/loop"
	"agentchat/internal/store"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	heldVersion = 1
	heldMark    = "[held back as res_"
	lostMark    = "[only the first "
	around      = 400 // bytes shown on each side of a match in a long line
)

// held is a result on disk.
type held struct {
	Server string `json:"server,omitempty"`
	Text   string `json:"text"`
}

func hasHeldResult(m *loop.Message) bool {
	return slices.ContainsFunc(m.Contents(), func(content tools.Result) bool { return content.HeldAs != "" })
}

// page is how much of a held result is shown at once. It leaves room in the budget for our own words.
func (b *Box) page() int {
	if b.options.ResultBudget == 0 {
		return DefaultResult
	}
	return max(b.options.ResultBudget*3/4, 8*utf8.UTFMax)
}

// Hold returns result itself or, if it is over the budget, its beginning and the way to the rest.
func (b *Box) Hold(from *tools.Server, result tools.Result) tools.Result {
	if budget := b.options.ResultBudget; budget == 0 || len(result.Structured)+len(result.Text) <= budget {
		return result
	}
	whole := held{Text: tools.Result{Structured: result.Structured, Text: result.Text}.String()}
	if from != nil {
		whole.Server = from.Name
	}
	id := "res_" + strings.ToLower(rand.Text()[:8])
	folder, err := b.options.Folder()
	if err == nil {
		err = store.Save(filepath.Join(folder, id), heldVersion, whole)
	}
	beginning := textutil.Clip(whole.Text, b.page()/2)
	var note string
	if err == nil {
		b.mu.Lock()
		b.holding = true
		result.HeldAs = id
		note = fmt.Sprintf("%s%s: %d bytes in %s, of which the first %d bytes follow. Search or page it with %s.]", heldMark, id[len("res_"):],
			len(whole.Text), textutil.Count(strings.Count(strings.TrimSuffix(whole.Text, "\n"), "\n")+1, "line"), len(beginning), ownName(b.shelf.table, readResultName))
		b.mu.Unlock()
	} else {
		b.options.Events.Sayf(trace.Warning, "a large result could not be kept, so the model gets only its beginning: %v", err)
		note = fmt.Sprintf("%s%d of %d bytes could be kept]", lostMark, len(beginning), len(whole.Text))
	}
	result.Partial = true
	result.Structured = nil
	result.Text = note + "\n" + beginning
	return result
}

// Whole undoes Hold: it returns the result that shown stands for, which is partial if that cannot be had.
func Whole(shown tools.Result, folder string) tools.Result {
	whole, err := load(folder, shown.HeldAs)
	if err != nil || whole.Text == "" {
		return shown
	}
	structured, text := tools.SplitStructured(whole.Text)
	return tools.Result{Structured: structured, Text: text, Failed: shown.Failed}
}

// load returns nothing for what is not an id, since that may be any path.
func load(folder, id string) (held, error) {
	if !regexp.MustCompile(`^res_\w+$`).MatchString(id) {
		return held{}, nil
	}
	return store.Load[held](filepath.Join(folder, id), heldVersion)
}

// IsOwn reports whether call is to one of the tools that only manage the model's context.
func IsOwn(call loop.Call) bool {
	name := strings.TrimPrefix(call.Name, "agentchat_")
	return name == findToolsName || name == readResultName && strings.Contains(string(call.Args), `"res_`)
}

func (b *Box) readResult() *tools.Tool {
	type args struct {
		ID      string `json:"id"`
		Pattern string `json:"pattern,omitempty" jsonschema:"text or a regular expression; only matching lines are returned"`
		Offset  int    `json:"offset,omitempty" jsonschema:"the byte to start at"`
	}
	return tools.Define(readResultName, "Search or page a large result that was held back.", tools.Hints{ReadOnly: true}, func(_ context.Context, a args) tools.Result {
		folder, err := b.options.Folder()
		var whole held
		if err == nil {
			whole, err = load(folder, a.ID)
		}
		switch {
		case err != nil:
			return tools.Failf("%v", err)
		case whole.Text == "":
			return tools.Failf("no result is held as %q; use the id from the start of the result", a.ID)
		case a.Offset < 0 || a.Offset >= len(whole.Text):
			return tools.Failf("the offset is outside the result, which has %d bytes", len(whole.Text))
		}
		start := len(textutil.Clip(whole.Text, a.Offset))
		result := tools.Result{Text: pageOf(whole.Text, start, b.page())}
		if a.Pattern != "" {
			result.Text = matchesOf(whole.Text, a.Pattern, start, b.page())
		}
		if whole.Server != "" {
			result = b.options.Rescan("a held-back result of "+whole.Server, result)
		}
		return result
	})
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
	reach := min(around, size/2)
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

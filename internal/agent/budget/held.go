package budget

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	heldVersion = 1
)

// held is a result on disk.
type held struct {
	Server   string `json:"server,omitempty"`
	Identity string `json:"identity,omitempty"` // of that server, to which its masked values may go back
	Masked   bool   `json:"masked,omitempty"`   // Text is unmasked, but the chat masked it and always will
	IsFile   bool   `json:"isFile,omitempty"`   // Text is shown as it is, even if it is JSON
	Text     string `json:"text"`
}

func hasHeldResult(m *loop.Message) bool {
	return slices.ContainsFunc(m.Contents(), func(content tools.Result) bool { return content.HeldAs != "" })
}

// page is how much of a held result is shown at once. It leaves room in the budget for our own words.
func (b *Budget) page() int {
	if b.options.ResultBudget == 0 {
		return DefaultResult
	}
	return max(b.options.ResultBudget*3/4, 8*utf8.UTFMax)
}

// Hold returns result itself or, if it is over the budget, its beginning, its end and the way to the rest.
// One that names the file it was read from is treated as by HoldFile.
func (b *Budget) Hold(from *tools.Server, result tools.Result) tools.Result {
	isFile := slices.ContainsFunc(result.Seen, func(s tools.Sighting) bool { return !s.Written })
	return b.hold(from, result, isFile)
}

// HoldFile is Hold for the text of a file, which gets more room, since a model that edits it needs all of it.
func (b *Budget) HoldFile(content tools.Result) tools.Result { return b.hold(nil, content, true) }

func (b *Budget) hold(from *tools.Server, result tools.Result, isFile bool) tools.Result {
	limit := b.options.ResultBudget
	if isFile && limit > 0 {
		limit = max(limit, b.options.FileBudget)
	}
	given := tools.Result{Structured: result.Structured, Text: result.Text}
	if limit == 0 || given.Size() <= limit {
		return result
	}
	whole := held{Text: given.String(), IsFile: isFile}
	if from != nil {
		whole.Server = from.Name
		whole.Identity = from.Identity()
		whole.Masked = b.options.Guard.Masking()
	}
	r := b.newReader(whole)
	beginning, shown := r.excerpt(0, b.page()/2)
	result.Structured = nil
	result.Partial = true

	id, err := b.save(whole)
	if err != nil {
		b.options.Events.Sayf(trace.Warning,
			"a large result could not be kept, so the model gets only its beginning: %v", err)
		result.Text = fmt.Sprintf("[only the first %d of %d bytes could be kept]\n%s", shown, len(r.text), beginning)
		return result
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.hasHeld = true
	lines := strings.Count(strings.TrimSuffix(r.text, "\n"), "\n") + 1
	result.HeldAs = id
	result.Text = fmt.Sprintf(
		"[held back as %s: %d bytes in %s, of which the first %d bytes follow. Search or page it with %s.]\n%s",
		id, len(r.text), textutil.Count(lines, "line"), shown, freeName(b.loaded.table, readResultName), beginning)
	if start := r.tailStart(shown, b.page()/3); start < len(r.text) {
		end, _ := r.excerpt(start, len(r.text))
		result.Text += seen.Gap(id) + end
	}
	return result
}

// tailStart returns where the last size bytes after from begin, at the start of a line if one is near.
func (r reader) tailStart(from, size int) int {
	start := max(len(textutil.Clip(r.text, max(len(r.text)-size, 0))), from)
	if next := strings.IndexByte(r.text[start:], '\n'); next >= 0 && next < size/4 {
		return start + next + 1
	}
	return start
}

func (b *Budget) save(whole held) (id string, err error) {
	folder, err := b.options.Folder()
	if err != nil {
		return "", err
	}
	id = "res_" + strings.ToLower(rand.Text()[:8])
	return id, store.Save(filepath.Join(folder, id), heldVersion, whole)
}

// Whole undoes Hold: it returns the result that shown stands for, which is partial if that cannot be had.
// One that came while the chat was masked is passed through mask.
func Whole(shown tools.Result, folder string, mask func(string) string) tools.Result {
	whole, err := load(folder, shown.HeldAs)
	if err != nil || whole.Text == "" {
		return shown
	}
	structured, text := tools.SplitStructured(whole.Text)
	result := tools.Result{Structured: structured, Text: text, Failed: shown.Failed}
	if whole.Masked {
		return result.Rewrite(mask)
	}
	return result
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

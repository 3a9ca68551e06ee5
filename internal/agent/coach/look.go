package coach

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// The budget of a look. A small model on a CPU reads about 100 bytes a second.
const (
	maxFolders   = 8
	maxNames     = 60
	maxFiles     = 5
	maxFileBytes = 3000
	maxTextBytes = 4500
	maxTries     = 3 // of tools that may be the one that lists or reads
)

const pathArgument = "path"

// A Looker shows a small model the folder before it acts, since it would make up a path, or write before it has read.
type Looker struct {
	Folder string
	// Tools are those of the servers that serve the folder, and Others the rest.
	Tools, Others []*tools.Tool
	// Call runs a call through the guard, unless that would need the user's consent.
	Call func(context.Context, *tools.Tool, json.RawMessage) (_ tools.Result, ran bool)
	// Sight returns a file's text with its sighting.
	Sight    func(path string, text tools.Result) tools.Result
	Messages []*loop.Message // of the chat so far

	lister, reader *tools.Tool
}

// Look returns what small stores hold, the folder's names, and the text of the small files that request names.
// It leaves out what the chat has.
func (l *Looker) Look(ctx context.Context, request string) (shown []loop.Attachment) {
	shown = l.lookInStores(ctx)
	files, listing := l.list(ctx)
	if listing != "" && listing != l.lastShown(loop.Folder, ".") {
		content := tools.Result{Text: listing}
		shown = append(shown, loop.Attachment{Kind: loop.Folder, URI: ".", Content: content, LookedWith: l.lister.Name})
	}
	files = namedIn(request, files)
	room := int64(maxTextBytes)
	for _, name := range files[:min(len(files), maxFiles)] {
		info, err := os.Stat(filepath.Join(l.Folder, name))
		if err != nil || info.Size() > min(room, maxFileBytes) {
			continue
		}
		if content, isNew := l.read(ctx, name); isNew {
			room -= info.Size()
			file := loop.Attachment{Kind: loop.File, URI: name, Content: content, LookedWith: l.reader.Name}
			shown = append(shown, file)
		}
	}
	return shown
}

func (l *Looker) lastShown(kind, uri string) (text string) {
	for _, m := range l.Messages {
		for _, part := range m.Attachments {
			if isLooked(part) && part.Kind == kind && part.URI == uri {
				text = part.Content.Text
			}
		}
	}
	return text
}

// list goes level by level. A name counts only if the disk has it and a tool has shown it, so no format matters.
func (l *Looker) list(ctx context.Context) (files []string, listing string) {
	folders := []string{"."}
	var names []string
	var totals string
	for i := 0; i < min(len(folders), maxFolders) && len(names) < maxNames; i++ {
		entries, _ := os.ReadDir(filepath.Join(l.Folder, folders[i])) // what can be read is enough
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return strings.HasPrefix(e.Name(), ".") || e.Name() == "node_modules"
		})
		if len(entries) == 0 {
			continue
		}
		result, _ := l.try(ctx, &l.lister, "list", folders[i], func(result tools.Result) bool {
			return strings.Contains(result.Unwrapped().String(), entries[0].Name())
		})
		first := len(names)
		for _, entry := range entries[:min(len(entries), maxNames-len(names))] {
			name := path.Join(folders[i], entry.Name())
			switch {
			case result.Caution != "" || !strings.Contains(result.Unwrapped().String(), entry.Name()):
				continue
			case entry.IsDir():
				folders = append(folders, name)
				name += "/"
			case entry.Type().IsRegular():
				files = append(files, name)
			}
			names = append(names, name)
		}
		totals += tally(folders[i], names[first:], len(entries))
	}
	if names == nil {
		return nil, ""
	}
	// A small model that is shown a folder beside its files passes the folder where a file is meant.
	shown := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		holds := func(other string) bool { return other != name && strings.HasPrefix(other, name) }
		return strings.HasSuffix(name, "/") && slices.ContainsFunc(names, holds)
	})
	slices.Sort(shown)
	return files, strings.ReplaceAll(string(rawjson.Encode(shown)), `","`, `", "`) + totals
}

// tally counts a folder's entries, by extension too if all are named, since a small model miscounts.
func tally(folder string, names []string, total int) string {
	const few = 2
	if folder == "." {
		folder = "The top folder"
	}
	switch {
	case len(names) == 0 || total <= few:
		return ""
	case len(names) < total:
		return fmt.Sprintf("\n%s has %d entries in all.", folder, total)
	}
	counts := map[string]int{}
	for _, name := range names {
		counts[cmp.Or(path.Ext(name), "other")]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return fmt.Sprintf("\n%s has %s.", folder, strings.Join(parts, " and "))
}

func (l *Looker) read(ctx context.Context, name string) (_ tools.Result, isNew bool) {
	full := filepath.Join(l.Folder, name)
	file, exists := seen.Open(full, "")
	if !exists || !file.IsText() || seen.In(l.Messages).Whole(file, "") {
		return tools.Result{}, false
	}
	result, found := l.try(ctx, &l.reader, "read", name, func(result tools.Result) bool {
		return l.reader != nil || l.Sight(full, result).Seen != nil
	})
	text := result.Unwrapped()
	return l.Sight(full, tools.Result{Text: text.Text, Structured: text.Structured, Caution: text.Caution}), found
}

// try calls the known tool on name or, with none, finds one whose result fits. The word only orders the tries.
func (l *Looker) try(
	ctx context.Context, known **tools.Tool, word, name string, fits func(tools.Result) bool,
) (_ tools.Result, found bool) {
	candidates := []*tools.Tool{*known}
	if *known == nil {
		candidates = slices.DeleteFunc(slices.Clone(l.Tools), func(tool *tools.Tool) bool { return !readsPath(tool) })
		place := func(tool *tools.Tool) uint {
			return uint(strings.Index(strings.ToLower(tool.OwnName+" "+tool.Description), word)) // -1 comes last
		}
		slices.SortStableFunc(candidates, func(a, b *tools.Tool) int { return cmp.Compare(place(a), place(b)) })
	}
	for _, tool := range candidates[:min(len(candidates), maxTries)] {
		result, ran := l.Call(ctx, tool, rawjson.Encode(map[string]string{pathArgument: name}))
		if ran && !result.Failed && fits(result) {
			*known = tool
			return result, true
		}
	}
	return tools.Result{}, false
}

// namedIn returns the files that request names or, if it names none, those of a folder that it names.
func namedIn(request string, files []string) []string {
	named := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !names(request, file) })
	if len(named) > 0 {
		return named
	}
	inFolders := slices.DeleteFunc(files, func(file string) bool {
		return path.Dir(file) == "." || !names(request, path.Dir(file))
	})
	if len(inFolders) > maxFiles {
		return nil // a model would take some of them for all
	}
	return inFolders
}

var separators = textutil.Pattern(`[\s_-]+`)

// names reports whether request has the file's name, with or without its extension.
func names(request, file string) bool {
	const shortestStem = 3 // bytes
	plain := func(text string) string { return separators().ReplaceAllString(strings.ToLower(text), " ") }
	name := plain(path.Base(file))
	stem := strings.TrimSuffix(name, path.Ext(name))
	return hasWord(plain(request), name) || len(stem) >= shortestStem && hasWord(plain(request), stem)
}

// hasWord counts only ASCII as going on with a word, since Chinese has no spaces.
func hasWord(text, word string) bool {
	goesOn := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] <= unicode.MaxASCII &&
			(unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for at := range len(text) {
		if strings.HasPrefix(text[at:], word) && !goesOn(at-1) && !goesOn(at+len(word)) {
			return true
		}
	}
	return false
}

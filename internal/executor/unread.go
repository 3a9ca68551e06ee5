package executor

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/textutil"
)

// pathArguments are where servers take the file that a call changes.
var pathArguments = []string{"path", "file_path", "filePath", "file", "filename"}

// oldTextArguments are where servers take the text that an edit replaces.
var oldTextArguments = []string{"old", "oldText", "old_string", "old_str", "edits.#.oldText"}

var (
	words = textutil.Pattern(`[\pL\pN][\pL\pN.]*`)

	asksToErase = textutil.Pattern(`(?i)\b(?:overwrit|replac|rewrit|translat|shorten|clear|empty|eras|remov|delet)|` +
		`覆盖|替换|换成|重写|改写|翻译|缩短|清空|删|去掉`)
)

const (
	maxPathBytes = 1024     // keeps a file's whole text from being noted as a name
	maxTextBytes = 64 << 10 // of a file, to compare a write with
)

// unread stops a write to a file that the model has not seen, or that leaves out most of what it saw.
// A small model would make up the rest of the text, or drop it.
type unread struct {
	folder   string          // where relative paths start; "" if nothing is stopped
	named    map[string]bool // the files that the model's calls have named
	mayErase bool            // the user has asked for a text to be replaced
}

// RequireReads makes the model read a file before it changes it. Relative paths start in folder; "" turns this off.
// A file keeps most of its text too, unless the user's request says otherwise.
func (e *Executor) RequireReads(folder, request string) {
	e.unread.folder = folder
	e.unread.mayErase = asksToErase().MatchString(request)
	if e.unread.named == nil {
		e.unread.named = map[string]bool{}
	}
}

// check returns j itself, or a failure in its place. An unseen file stops only the first call, since the model
// may have no tool that can read it.
func (u *unread) check(j job) job {
	if u.folder == "" {
		return j
	}
	args := gjson.ParseBytes(j.call.Args)
	defer u.note(args)
	if !j.tool.Destructive {
		return j
	}
	for _, key := range pathArguments {
		name := args.Get(key).Str
		if len(name) > maxPathBytes {
			continue
		}
		path := u.locate(name)
		text := beginningOf(path)
		switch {
		case text == "":
		case !u.named[path] && !quotesLines(args, text):
			return j.holdBack(name + " already has text that you have not seen, so nothing was changed. Read it first.")
		case !u.mayErase && dropsMost(args.Get("content"), text):
			return j.holdBack("Nothing was changed. This tool does not append: it would erase the old text of " +
				name + ", which needs the user to say \"overwrite\". Copy all of it into content, with your change.")
		}
	}
	return j
}

// quotesLines reports whether args are an edit whose old texts are whole lines of text, which it therefore knows.
func quotesLines(args gjson.Result, text string) bool {
	lines := "\n" + strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	var quoted []gjson.Result
	for _, path := range oldTextArguments {
		quoted = append(quoted, args.Get(path).Array()...)
	}
	return len(quoted) > 0 && !slices.ContainsFunc(quoted, func(old gjson.Result) bool {
		line := strings.Trim(old.Str, "\n")
		return line == "" || !strings.Contains(lines, "\n"+line+"\n")
	})
}

// dropsMost reports whether content is a file's new text that lacks over half of the words of the old.
func dropsMost(content gjson.Result, old string) bool {
	if content.Type != gjson.String {
		return false
	}
	kept := map[string]bool{}
	for _, word := range words().FindAllString(content.Str, -1) {
		kept[word] = true
	}
	all := words().FindAllString(old, -1)
	lost := slices.DeleteFunc(slices.Clone(all), func(word string) bool { return kept[word] })
	return len(lost) > 1 && 2*len(lost) > len(all)
}

func (u *unread) note(args gjson.Result) {
	for _, value := range args.Map() {
		for _, name := range value.Array() { // one name, or a list of them
			if len(name.Str) <= maxPathBytes {
				u.named[u.locate(name.Str)] = true
			}
		}
	}
}

// locate returns the absolute path of name, or "" if it is outside the folder.
func (u *unread) locate(name string) string {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.folder, path)
	}
	inside, err := filepath.Rel(u.folder, path)
	if err != nil || !filepath.IsLocal(inside) { // even a look could reach the network, as on Windows
		return ""
	}
	return path
}

// beginningOf returns "" unless path is a regular file that can be read.
func beginningOf(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxTextBytes)) // what could be read is enough
	return string(data)
}

package executor

import (
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// pathArguments are where servers take the file that a call changes.
var pathArguments = []string{"path", "file_path", "filePath", "file", "filename"}

// maxPathBytes keeps a file's whole text from being noted as a name.
const maxPathBytes = 1024

// unread stops a write to a file that the model has not seen. A small model would make up the rest of its text.
type unread struct {
	folder string          // where relative paths start; "" if nothing is stopped
	named  map[string]bool // the files that the model's calls have named
}

// RequireReads makes the model read a file before it changes it. Relative paths start in folder; "" turns this off.
func (e *Executor) RequireReads(folder string) { e.unread.folder = folder }

// check returns j itself, or a failure in its place. It stops only the first call for a file, since the model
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
		path := u.locate(name)
		if len(name) <= maxPathBytes && !u.named[path] && hasText(path) {
			return j.fail(name + " already has text that you have not seen, so nothing was changed. Read it first.")
		}
	}
	return j
}

func (u *unread) note(args gjson.Result) {
	if u.named == nil {
		u.named = map[string]bool{}
	}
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

func hasText(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

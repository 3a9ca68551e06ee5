package seen

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/store"
)

// maxFile is the largest file that can be seen whole. No model's window holds as much.
const maxFile = 4 << 20

// A File is a regular file as it is at one moment.
type File struct {
	Path string // absolute, with links followed
	Text string

	digest   string
	isOpaque bool // it is too large, or cannot be read
}

// Open returns the file at path, if a regular one is there. encoding may name that of its text.
func Open(path, encoding string) (_ File, exists bool) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return File{}, false
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return File{}, false
	}
	file := File{Path: path}
	if info.Size() == 0 { // reading some of the kernel's files of that size would wait
		return file, true
	}
	file.isOpaque = true
	if info.Size() > maxFile {
		return file, true
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return file, true
	}
	named, _ := htmlindex.Get(encoding)
	decoder := cmp.Or(named, unicode.UTF8).NewDecoder()
	file.digest = store.Digest(string(data))
	file.Text, _, err = transform.String(unicode.BOMOverride(decoder), string(data))
	// A byte that became the replacement character is one that the model cannot write back.
	file.isOpaque = err != nil || strings.Count(file.Text, "\ufffd") > strings.Count(string(data), "\ufffd")
	return file, true
}

func (f File) isBlank() bool { return !f.isOpaque && strings.TrimSpace(f.Text) == "" }

// IsText reports whether the file could be seen whole.
func (f File) IsText() bool { return !f.isOpaque }

// LineAt returns the number of the line that holds offset.
func (f File) LineAt(offset int) int {
	return strings.Count(f.Text[:min(offset, len(f.Text))], "\n") + 1
}

// Package attachment finds the paths that a message mentions, and reads what they name for a model.
package attachment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	maxPath        = 1024 // bytes of a mention
	maxCompletions = 200
)

var (
	// An @ after a letter is an e-mail address's.
	mentionStart = textutil.Pattern(`(?:^|[^\w@])@`)
	// A slash and an ending tell a mistyped path from a name such as @ann or @types/node.
	likePath = textutil.Pattern(`^(?:[~.]*[/\\][\w./\\-]*\w|[\w./\\-]*\w\.[A-Za-z]\w{0,4}\b)`)
)

// Mentions returns the paths that text writes as @PATH and that exist, and those that only look like paths.
func Mentions(text string) (paths, missing []string) {
	for line := range strings.Lines(text) {
		end := 0 // of the last path, which may hold an @ itself
		for _, match := range mentionStart().FindAllStringIndex(line, -1) {
			if match[1] <= end {
				continue
			}
			rest := textutil.Clip(strings.TrimRight(line[match[1]:], "\r\n"), maxPath)
			path := leadingPath(rest)
			word := likePath().FindString(rest)
			switch {
			case path != "" && !slices.Contains(paths, path):
				paths = append(paths, path)
			case path == "" && word != "" && !strings.HasPrefix(rest[len(word):], ":/"):
				missing = append(missing, word)
			}
			end = match[1] + len(path)
		}
	}
	return paths, missing
}

// leadingPath returns the longest path that exists and that text begins with, so that spaces need no quotes.
func leadingPath(text string) string {
	if text == "" || text[0] == ' ' {
		return ""
	}
	if text[0] == '"' || text[0] == '\'' {
		path, _, closed := strings.Cut(text[1:], text[:1])
		if closed && exists(path) {
			return path
		}
		return ""
	}
	for end := len(text); end > 0; end-- {
		path := strings.ReplaceAll(text[:end], `\ `, " ")
		if canEnd(text[:end], text[end:]) && exists(path) {
			return path
		}
	}
	return ""
}

// canEnd reports whether a path could stop between before and after.
func canEnd(before, after string) bool {
	if after == "" {
		return true
	}
	if !utf8.RuneStart(after[0]) {
		return false
	}
	next, _ := utf8.DecodeRuneInString(after)
	switch {
	case unicode.IsSpace(next):
		return true
	case next == '.':
		rest := strings.TrimLeft(after, ".")
		return !strings.HasSuffix(before, ".") && canEnd(before, rest)
	case next == ':': // a line number may follow, but not the rest of a URI
		return canEnd(before, strings.TrimLeft(after[1:], "0123456789-"))
	case next >= utf8.RuneSelf: // Chinese goes on with no space
		return !unicode.In(next, unicode.Latin, unicode.Cyrillic, unicode.Greek, unicode.Mark)
	}
	return strings.ContainsRune(",;!?)]}>\"'`", next)
}

func exists(path string) bool {
	_, err := os.Lstat(store.ExpandHome(path))
	return err == nil
}

// Complete returns the paths that begin with prefix. A folder's ends in a slash.
func Complete(prefix string) (paths []string) {
	dir, start := filepath.Split(prefix)
	folder := filepath.Clean(store.ExpandHome(dir))
	entries, _ := os.ReadDir(folder) // what cannot be read has no completions
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.IsDir() {
			name += "/"
		}
		paths = append(paths, dir+name)
		if len(paths) == maxCompletions {
			break
		}
	}
	return paths
}

// CompleteLast returns line from its last mention on, and the paths that the mention could become.
func CompleteLast(line string) (mention string, paths []string) {
	matches := mentionStart().FindAllStringIndex(line, -1)
	if len(matches) == 0 {
		return "", nil
	}
	prefix := line[matches[len(matches)-1][1]:]
	return "@" + prefix, Complete(prefix)
}

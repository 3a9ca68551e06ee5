package guard

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/shellline"
	"agentchat/internal/base/store"
	"agentchat/internal/guard/sensitive"
)

const (
	maxPath        = 4096 // bytes; a longer text is no path
	maxFolders     = 32   // that a relative path is tried in
	maxGlobbedPart = 2    // elements of a path with wildcards, beyond which listing the matches takes too long
)

// The reasons for which a path needs approval.
const (
	namesSecret   = "it names a secret file"
	namesGranting = "it may change a file that runs or grants something"
	namesUnknown  = "its arguments are nested too deeply to check"
)

// A sensitivePath is a file in a call's arguments that no general consent covers.
type sensitivePath struct {
	argument string // the top-level one that holds it
	path     string
	reason   string
	indirect bool // a link or a wildcard leads to it, so the call's text does not show it
}

// A pathFinder looks for the sensitive paths of one call.
type pathFinder struct {
	paths   sensitive.Paths
	folders []string // what a relative path may be relative to
	writes  bool

	argument string
	tried    map[string]bool
	found    []sensitivePath
}

func (f *pathFinder) find(args json.RawMessage) []sensitivePath {
	members := rawjson.Members(gjson.ParseBytes(args))
	for _, m := range members { // one argument may be the folder of another
		if kindOf(m.Key) == pathArgument {
			f.enter(gjson.Parse(m.Raw).Str)
		}
	}
	for _, m := range members {
		f.argument = m.Key
		f.tried = map[string]bool{}
		if !eachString(m.Key, gjson.Parse(m.Raw), 0, f.visit) {
			f.found = append(f.found, sensitivePath{argument: m.Key, path: m.Key, reason: namesUnknown})
		}
	}
	return f.found
}

func (f *pathFinder) visit(key, text string) {
	switch kind := kindOf(key); {
	case kind.runs():
		f.visitCommand(text, kind)
	case kind != textArgument:
		f.try(text, kind == pathArgument)
	}
}

func (f *pathFinder) visitCommand(text string, kind argumentKind) {
	line, err := shellline.Parse(text)
	for _, command := range line.Commands {
		if len(command.Words) == 2 && command.Words[0] == "cd" {
			f.enter(command.Words[1])
		}
	}
	words := line.Operands
	if err != nil || kind == codeArgument {
		words = append(words, text)
	}
	// A path may be part of a word, as in --file=.env, HEAD:.env or open('.env').
	isBoundary := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=@:,;()<>|&", r) }
	for _, word := range words {
		f.try(word, false)
		f.tryMatches(word)
		for _, part := range strings.FieldsFunc(word, isBoundary) {
			f.try(part, false)
		}
	}
}

// enter adds dir, if it is a folder, to those that paths may be relative to.
func (f *pathFinder) enter(dir string) {
	if dir == "" || len(dir) > maxPath {
		return
	}
	for _, path := range f.places(dir) {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() && len(f.folders) < maxFolders {
			f.folders = append(slices.Clip(f.folders), path)
		}
	}
}

// try judges text as a path. Unless it is known to be one, a bare word such as process.env counts only if it exists.
func (f *pathFinder) try(text string, isPath bool) {
	if text == "" || len(text) > maxPath || f.tried[text] && !isPath {
		return
	}
	f.tried[text] = true
	isPath = isPath || strings.HasPrefix(text, ".") || strings.ContainsAny(text, `/\`) ||
		f.writes && f.paths.Grants(text) // writing is how such a file comes to exist
	for _, path := range f.places(text) {
		if _, err := os.Lstat(path); err != nil && !isPath {
			continue
		}
		// A server may take ".." before a link or after it.
		clean := filepath.Clean(path)
		leadsThere := func(name string) bool {
			target := sensitive.Resolve(name)
			return target != clean && f.judge(target, true)
		}
		if f.judge(clean, false) || leadsThere(path) || clean != path && leadsThere(clean) {
			return
		}
	}
}

// tryMatches judges the files that a shell would put in place of word.
func (f *pathFinder) tryMatches(word string) {
	isLiteral := func(part string) bool { return !strings.ContainsAny(part, "*?[") }
	wild := slices.DeleteFunc(strings.Split(word, "/"), isLiteral)
	if len(wild) == 0 || len(wild) > maxGlobbedPart || len(word) > maxPath {
		return
	}
	for _, pattern := range f.places(word) {
		matches, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		for _, match := range matches {
			// A shell's * leaves out names that begin with a dot.
			isSkipped := strings.Count(match, "/.") > strings.Count(filepath.Clean(pattern), "/.")
			if !isSkipped && (f.judge(match, true) || f.judge(sensitive.Resolve(match), true)) {
				return
			}
		}
	}
}

func (f *pathFinder) judge(path string, indirect bool) (isSensitive bool) {
	found := sensitivePath{argument: f.argument, path: path, indirect: indirect}
	switch {
	case f.paths.IsSecret(path):
		found.reason = namesSecret
	case f.writes && f.paths.Grants(path):
		found.reason = namesGranting
	default:
		return false
	}
	f.found = append(f.found, found)
	return true
}

// places returns the absolute paths that a server may take text for. They are not cleaned.
func (f *pathFinder) places(text string) (paths []string) {
	for _, name := range spellingsOf(text) {
		if filepath.IsAbs(name) {
			paths = append(paths, name)
		}
		for _, folder := range f.folders { // some servers put even an absolute path below their root
			paths = append(paths, folder+string(filepath.Separator)+name)
		}
	}
	return paths
}

// spellingsOf returns the file names that text may stand for. A web address stands for none.
func spellingsOf(text string) []string {
	text = strings.TrimSpace(text)
	scheme, rest, hasScheme := strings.Cut(text, ":/")
	scheme = strings.ToLower(scheme)
	if scheme == "http" || scheme == "https" {
		return nil
	}
	names := []string{text}
	if hasScheme && len(scheme) > 1 { // a single letter is a drive
		rest, _, _ = strings.Cut(strings.ReplaceAll(rest, "#", "?"), "?")
		if decoded, err := url.PathUnescape(rest); err == nil {
			rest = decoded
		}
		rest = strings.TrimLeft(strings.TrimPrefix(rest, "/localhost/"), "/")
		names = append(names, rest, "/"+rest)
	}
	for _, home := range []string{"~", "$HOME", "${HOME}", "%USERPROFILE%"} {
		if below, found := strings.CutPrefix(text, home); found {
			names = append(names, store.ExpandHome("~")+below)
		}
	}
	if strings.Contains(text, `\`) {
		names = append(names, strings.ReplaceAll(text, `\`, "/"))
	}
	return names
}

// names reports whether the rule is about that very path, and not about many files of which it is one.
func (r Rule) names(found sensitivePath, paths sensitive.Paths) bool {
	condition := r.When[found.argument]
	if condition.Under == "" {
		return condition.isExact() && !found.indirect
	}
	if found.reason == namesSecret {
		return paths.IsSecret(store.ExpandHome(condition.Under))
	}
	return paths.Grants(store.ExpandHome(condition.Under))
}

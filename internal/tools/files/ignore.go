package files

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentchat/internal/base/gitrepo"
)

// An ignoreRule is one line of a .gitignore.
type ignoreRule struct {
	folder      string // of its file, with a slash at the end; "" for the root or above
	way         string // from a folder above the root down to it, with a slash at the end
	glob        string // from that folder
	negated     bool
	foldersOnly bool
}

// outerRules returns what the repository around the root says: its excludes, and the .gitignore files above the root.
func (w *Workspace) outerRules(ctx context.Context) (rules []ignoreRule) {
	repository, found := gitrepo.Find(w.real)
	if !found {
		return nil
	}
	way, err := filepath.Rel(repository.Top, w.real)
	if err != nil {
		return nil
	}
	way = strings.TrimPrefix(filepath.ToSlash(way)+"/", "./")
	for _, file := range repository.ExcludeFiles(ctx) {
		rules = withRules(rules, readOutside(file), ignoreRule{way: way})
	}
	for dir := repository.Top; way != ""; {
		rules = withRules(rules, readOutside(filepath.Join(dir, ".gitignore")), ignoreRule{way: way})
		var next string
		next, way, _ = strings.Cut(way, "/")
		dir = filepath.Join(dir, next)
		if ignoresAbove(rules, way) { // the root is no part of that repository
			return nil
		}
	}
	return rules
}

// ignoresAbove reports whether rules ignore the folder from which way leads to the root.
func ignoresAbove(rules []ignoreRule, way string) bool {
	for _, rule := range slices.Backward(rules) {
		if doublestar.MatchUnvalidated(rule.glob, path.Clean(strings.TrimSuffix(rule.way, way))) {
			return !rule.negated
		}
	}
	return false
}

// readOutside returns nothing for a file that cannot be read. No byte of it reaches a client.
func readOutside(file string) []byte {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxWhole {
		return nil
	}
	data, _ := os.ReadFile(file)
	return data
}

// withIgnoreFile returns rules followed by those of the .gitignore in dir, if it has one.
func (w *Workspace) withIgnoreFile(rules []ignoreRule, dir string) []ignoreRule {
	data, err := w.readWhole(path.Join(dir, ".gitignore"))
	if err != nil {
		return rules
	}
	return withRules(rules, data, ignoreRule{folder: strings.TrimPrefix(dir+"/", "./")})
}

// withRules returns rules followed by those in data, which hold where place does.
func withRules(rules []ignoreRule, data []byte, place ignoreRule) []ignoreRule {
	rules = slices.Clone(rules)
	text := strings.TrimPrefix(string(data), "\ufeff") // to git it is bytes, in whatever encoding
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' || len(line) > maxGlob {
			continue
		}
		rule := place
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		if strings.HasSuffix(line, "/**") { // what is inside, and not the folder itself
			line += "/*"
		}
		rule.glob = literalBraces.Replace(strings.TrimPrefix(line, "/"))
		if doublestar.ValidatePattern(rule.glob) {
			rules = append(rules, rule)
		}
	}
	return rules
}

var literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

// ignores lets the last rule that matches decide, as git does.
func ignores(rules []ignoreRule, name string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if rule.foldersOnly && !isDir {
			continue
		}
		if doublestar.MatchUnvalidated(rule.glob, rule.way+strings.TrimPrefix(name, rule.folder)) {
			return !rule.negated
		}
	}
	return false
}

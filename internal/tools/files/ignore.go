package files

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// An ignoreRule is one line of a .gitignore.
type ignoreRule struct {
	folder      string // of its file, with a slash at the end; "" for the root
	glob        string // from that folder
	negated     bool
	foldersOnly bool
}

// withIgnoreFile returns rules followed by those of the .gitignore in dir, if it has one.
func (w *Workspace) withIgnoreFile(rules []ignoreRule, dir string) []ignoreRule {
	data, err := w.readWhole(path.Join(dir, ".gitignore"))
	if err != nil {
		return rules
	}
	rules = slices.Clone(rules)
	text := strings.TrimPrefix(string(data), "\ufeff") // to git it is bytes, in whatever encoding
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \r\n")
		if line == "" || line[0] == '#' || len(line) > maxGlob {
			continue
		}
		rule := ignoreRule{folder: strings.TrimPrefix(dir+"/", "./")}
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
		if doublestar.MatchUnvalidated(rule.glob, strings.TrimPrefix(name, rule.folder)) {
			return !rule.negated
		}
	}
	return false
}

package files

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

const (
	maxMatches   = 200
	maxMatchLine = 300 // bytes
)

type grepArgs struct {
	Pattern string `json:"pattern" jsonschema:"A regular expression for one line; (?i) ignores case"`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder, relative to the root (default .)"`
}

// A grep is the state of one search.
type grep struct {
	workspace *Workspace
	pattern   *regexp.Regexp
	visited   int
	matches   []string
	notes     []string
	secret    []string // the files that were skipped as secret
	stopped   string   // at which limit, if at any
}

func (w *Workspace) grepFiles(ctx context.Context, args grepArgs) tools.Result {
	if args.Pattern == "" || len(args.Pattern) > maxGlob {
		return tools.Failf("give a pattern of 1 to %d bytes", maxGlob)
	}
	pattern, err := regexp.Compile(args.Pattern)
	if err != nil {
		return tools.Failf(`the pattern is not a regular expression (%v); put \ before a literal ( [ { * + or ?`, err)
	}
	g := grep{workspace: w, pattern: pattern}
	if err := g.search(ctx, args.Path); err != nil {
		return tools.Failf("%v", err)
	}
	lines := g.matches
	if len(lines) == 0 {
		lines = []string{"no matches; binary files and what .gitignore lists were not searched"}
	}
	if g.stopped != "" {
		lines = append(lines, "truncated: stopped at the limit of "+g.stopped+"; narrow the pattern or the path")
	}
	if g.secret != nil {
		names := textutil.Brief(strings.Join(g.secret, ", "), maxMatchLine)
		lines = append(lines, "not searched, since they hold secrets: "+names+"; read_file asks the user for one")
	}
	return tools.Result{Text: strings.Join(append(lines, g.notes...), "\n")}
}

// search looks in the file or folder that was asked for, even if it is ignored.
func (g *grep) search(ctx context.Context, asked string) error {
	w := g.workspace
	name, err := w.locate(asked)
	if err != nil {
		return err
	}
	info, err := w.root.Stat(w.follow(name))
	if err != nil {
		return explain(name, err)
	}
	if !info.IsDir() {
		return g.file(name)
	}
	name = w.resolve(name) // so that a link cannot give secret files another name
	var rules []ignoreRule
	if name != "." {
		dir := "."
		for part := range strings.SplitSeq(name, "/") {
			rules = w.withIgnoreFile(rules, dir)
			dir = path.Join(dir, part)
		}
	}
	if err := g.folder(ctx, name, rules); err != nil {
		return err
	}
	return ctx.Err()
}

// folder follows no link.
func (g *grep) folder(ctx context.Context, dir string, rules []ignoreRule) error {
	if strings.Count(dir, "/") >= maxDepth {
		return fmt.Errorf("%q is over the limit of %d levels", dir, maxDepth)
	}
	entries, err := g.workspace.entries(dir)
	if err != nil {
		return err
	}
	rules = g.workspace.withIgnoreFile(rules, dir)
	for _, entry := range entries {
		g.visited++
		if g.visited > maxVisited {
			g.stopped = fmt.Sprintf("%d entries", maxVisited)
		}
		if g.stopped != "" || ctx.Err() != nil {
			break
		}
		name := path.Join(dir, entry.Name())
		var err error
		switch {
		case walk{}.skips(entry.Name()), ignores(rules, name, entry.IsDir()):
		case entry.IsDir():
			err = g.folder(ctx, name, rules)
		case g.workspace.options.Paths.IsSecret(filepath.Join(g.workspace.real, name)):
			g.secret = append(g.secret, name)
		case entry.Type().IsRegular():
			err = g.file(name)
		}
		if err != nil && len(g.notes) < maxNotes {
			g.notes = append(g.notes, "not searched: "+err.Error())
		}
	}
	return nil
}

func (g *grep) file(name string) error {
	data, err := g.workspace.readWhole(name)
	if err != nil {
		return err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return explain(name, err)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	data = g.workspace.options.Keys.Hide(data)
	number := 0
	for line := range bytes.Lines(data) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		match := g.pattern.FindIndex(line)
		if match == nil {
			continue
		}
		if len(g.matches) == maxMatches {
			g.stopped = fmt.Sprintf("%d matches", maxMatches)
			break
		}
		g.matches = append(g.matches, fmt.Sprintf("%s:%d:%s", name, number, excerpt(string(line), match[0])))
	}
	return nil
}

// excerpt cuts a long line down to the part around offset.
func excerpt(line string, offset int) string {
	if len(line) <= maxMatchLine {
		return line
	}
	start := max(0, offset-maxMatchLine/3)
	for start > 0 && !utf8.RuneStart(line[start]) {
		start--
	}
	part := textutil.Clip(line[start:], maxMatchLine)
	if start+len(part) < len(line) {
		part += "…"
	}
	if start > 0 {
		part = "…" + part
	}
	return part
}

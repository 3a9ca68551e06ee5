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
	maxContext   = 20  // lines on each side
)

type grepArgs struct {
	Pattern string `json:"pattern" jsonschema:"A regular expression for one line; (?i) ignores case"`
	Path    string `json:"path,omitempty" jsonschema:"A file or folder, relative to the root (default .)"`
	Glob    string `json:"glob,omitempty" jsonschema:"Only these files, such as *.go or src/**/*.{js,ts}"`
	Context int    `json:"context,omitempty" jsonschema:"Lines to show on each side of a match"`
}

// A grep is the state of one search.
type grep struct {
	workspace *Workspace
	pattern   *regexp.Regexp
	visited   int
	glob      string // "" for every file
	top       string // the folder that was asked for
	context   int
	matches   int
	lines     []string
	foreign   []string // the files that are not UTF-8
	failed    []string // those that could not be read, past the ones in notes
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
	g := grep{workspace: w, pattern: pattern, context: min(max(args.Context, 0), maxContext)}
	if args.Glob != "" {
		g.glob, err = w.glob(strings.TrimPrefix(args.Glob, "./"))
		if err != nil {
			return tools.Failf("%v", err)
		}
	}
	if err := g.search(ctx, args.Path); err != nil {
		return tools.Failf("%v", err)
	}
	lines := g.lines
	if len(lines) == 0 {
		lines = []string{"no matches; binary files and what git ignores were not searched"}
	}
	if g.stopped != "" {
		lines = append(lines, "truncated: stopped at the limit of "+g.stopped+"; narrow the pattern or the path")
	}
	if g.secret != nil {
		lines = append(lines, "not searched, since they hold secrets: "+some(g.secret)+
			"; read_file asks the user for one")
	}
	if g.foreign != nil {
		lines = append(lines, "not searched beyond ASCII, since they are not UTF-8: "+some(g.foreign)+
			"; read_file takes an encoding, such as gbk")
	}
	if g.failed != nil {
		g.notes = append(g.notes, "not searched either: "+some(g.failed))
	}
	return tools.Result{Text: strings.Join(append(lines, g.notes...), "\n")}
}

// some lists the first of names, and counts the rest.
func some(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

func (w *Workspace) isSecret(name string) bool {
	return w.options.Paths.IsSecret(filepath.Join(w.real, name))
}

// wants reports whether the glob takes a file: by its name, or its path from the root or from the folder asked for.
func (g *grep) wants(name string) bool {
	if !strings.Contains(g.glob, "/") {
		return g.glob == "" || matchesGlob(g.glob, path.Base(name))
	}
	return matchesGlob(g.glob, name) || matchesGlob(g.glob, strings.TrimPrefix(name, g.top+"/"))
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
	g.top = name
	rules := w.outerRules(ctx)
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
		case !g.wants(name):
		case g.workspace.isSecret(name):
			g.secret = append(g.secret, name)
		case entry.Type().IsRegular():
			err = g.file(name)
		}
		if err != nil && len(g.notes) < maxNotes {
			g.notes = append(g.notes, "not searched: "+err.Error())
		} else if err != nil {
			g.failed = append(g.failed, name)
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
	if !utf8.Valid(data) {
		g.foreign = append(g.foreign, name)
	}
	g.scan(name, g.workspace.options.Keys.Hide(data))
	return nil
}

// scan adds the lines that match as name:number:text, and those around them as name-number-text.
func (g *grep) scan(name string, data []byte) {
	var before [][]byte // the lines since the last that was shown, as far as they are context
	var number, lastShown, after int
	show := func(at int, mark string, line []byte, offset int) {
		if g.context > 0 && len(g.lines) > 0 && (lastShown == 0 || at > lastShown+1) {
			g.lines = append(g.lines, "--")
		}
		g.lines = append(g.lines, fmt.Sprint(name, mark, at, mark, excerpt(string(line), offset)))
		lastShown = at
	}
	for line := range bytes.Lines(data) {
		number++
		line = bytes.TrimRight(line, "\r\n")
		match := g.pattern.FindIndex(line)
		switch {
		case match != nil && g.matches == maxMatches:
			g.stopped = fmt.Sprintf("%d matches", maxMatches)
			return
		case match != nil:
			for i, earlier := range before {
				show(number-len(before)+i, "-", earlier, 0)
			}
			show(number, ":", line, match[0])
			g.matches++
			before = nil
			after = g.context
		case after > 0:
			show(number, "-", line, 0)
			after--
		case g.context > 0:
			before = append(before[max(len(before)+1-g.context, 0):], line)
		}
	}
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

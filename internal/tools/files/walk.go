package files

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	maxListed  = 1000
	maxVisited = 2_000_000
	maxDepth   = 100
	maxNotes   = 5
	maxGlob    = 1000
	maxBraces  = 5 // each multiplies the work of a match
)

// A walk says what to collect below a folder.
type walk struct {
	depth int
	all   bool                       // enter .git and node_modules
	asked []string                   // or just those of them that are here
	keep  func(relative string) bool // given a path from the folder; nil keeps everything
}

// A listing is what a walk collected: paths from the root, with a slash after each folder.
type listing struct {
	Paths     []string `json:"paths"`
	Count     int      `json:"count,omitempty"` // of Paths, since a model miscounts
	Truncated bool     `json:"truncated,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func (k walk) skips(name string) bool {
	return (name == ".git" || name == "node_modules") && !k.all && !slices.Contains(k.asked, name)
}

// collect goes level by level, so that a result that is cut short has the top of the tree.
// It follows no link.
func (w *Workspace) collect(ctx context.Context, top string, options walk) (listing, error) {
	c := collector{top: top, options: options, result: listing{Paths: []string{}}}
	level := []string{""}
	for depth := 1; depth <= options.depth && len(level) > 0 && !c.result.Truncated; depth++ {
		var err error
		level, err = c.addLevel(ctx, w, level)
		if err != nil {
			return c.result, err
		}
		if depth == maxDepth && len(level) > 0 {
			c.result.Truncated = true
		}
	}
	result := c.result
	if result.Truncated {
		result.Notes = append(result.Notes,
			fmt.Sprintf("truncated at %d results; ask for a deeper folder or a narrower pattern", len(result.Paths)))
	}
	slices.Sort(result.Paths)
	result.Count = len(result.Paths)
	return result, nil
}

// A collector is the state of one walk. Its folders are relative to top and end in a slash; top itself is "".
type collector struct {
	top     string
	options walk
	visited int
	result  listing
}

// addLevel adds the entries of dirs until a limit is reached, and returns the folders among them.
func (c *collector) addLevel(ctx context.Context, w *Workspace, dirs []string) (below []string, err error) {
	for _, dir := range dirs {
		entries, err := w.entries(path.Join(c.top, dir))
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil && dir == "":
			return nil, err
		case err != nil && len(c.result.Notes) < maxNotes:
			c.result.Notes = append(c.result.Notes, err.Error())
		}
		for _, entry := range entries {
			if c.options.skips(entry.Name()) {
				continue
			}
			relative := dir + entry.Name()
			c.add(relative, entry.IsDir())
			if c.result.Truncated {
				return nil, nil
			}
			if entry.IsDir() {
				below = append(below, relative+"/")
			}
		}
	}
	return below, nil
}

func (c *collector) add(relative string, isDir bool) {
	c.visited++
	wanted := c.options.keep == nil || c.options.keep(relative)
	full := len(c.result.Paths) == maxListed
	switch {
	case c.visited > maxVisited, wanted && full:
		c.result.Truncated = true
	case wanted && isDir:
		c.result.Paths = append(c.result.Paths, path.Join(c.top, relative)+"/")
	case wanted:
		c.result.Paths = append(c.result.Paths, path.Join(c.top, relative))
	}
}

func (w *Workspace) entries(name string) ([]fs.DirEntry, error) {
	dir, info, err := w.open(name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	if !info.IsDir() {
		return nil, fmt.Errorf("%q is a file; use read_file", name)
	}
	entries, err := dir.ReadDir(-1)
	if err != nil {
		return nil, explain(name, err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

type listArgs struct {
	Path      string `json:"path,omitempty" jsonschema:"Relative to the root (default .)"`
	Recursive bool   `json:"recursive,omitempty" jsonschema:"Also list the folders inside"`
	Depth     int    `json:"depth,omitempty" jsonschema:"How many levels to list"`
	All       bool   `json:"all,omitempty" jsonschema:"Include .git and node_modules"`
}

func (w *Workspace) listDirectory(ctx context.Context, args listArgs) (listing, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return listing{}, err
	}
	depth := 1
	switch {
	case args.Depth < 0:
		return listing{}, fmt.Errorf("depth is %d; give 1 or more, or set recursive for all levels", args.Depth)
	case args.Depth > 0:
		depth = min(args.Depth, maxDepth)
	case args.Recursive:
		depth = maxDepth
	}
	return w.collect(ctx, name, walk{depth: depth, all: args.All})
}

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"*.ts matches at any depth; src/**/*.{js,ts} matches from the root"`
	All     bool   `json:"all,omitempty" jsonschema:"Include .git and node_modules"`
}

func (w *Workspace) searchFiles(ctx context.Context, args searchArgs) (listing, error) {
	pattern, err := w.glob(args.Pattern)
	if err != nil {
		return listing{}, err
	}
	base, options := globWalk(pattern)
	options.all = args.All
	top, err := w.locate(base)
	if err != nil {
		return listing{}, err
	}
	result, err := w.collect(ctx, top, options)
	if err == nil && len(result.Paths) == 0 {
		result.Notes = append(result.Notes,
			"nothing matches; a glob must match a whole name, case included, so try *word*")
	}
	return result, err
}

var literalBrackets = strings.NewReplacer("[", `\[`, "]", `\]`)

// glob checks a client's pattern.
func (w *Workspace) glob(given string) (string, error) {
	pattern := strings.TrimSuffix(filepath.ToSlash(given), "/")
	if len(pattern) > maxGlob || strings.Count(pattern, "{") > maxBraces {
		return "", fmt.Errorf(
			"the pattern is over the limit of %d bytes or %d {groups}; split it into several searches",
			maxGlob, maxBraces)
	}
	if _, err := w.root.Lstat(pattern); err == nil && !doublestar.ValidatePattern(pattern) {
		pattern = literalBraces.Replace(literalBrackets.Replace(pattern))
	}
	if pattern == "" || !doublestar.ValidatePattern(pattern) {
		return "", fmt.Errorf("%q is not a glob; try one like *.ts or src/**/*.go", given)
	}
	return pattern, nil
}

// matchesGlob also takes the pattern's brackets as they stand, and the whole pattern as a name.
func matchesGlob(pattern, name string) bool {
	return pattern == name || doublestar.MatchUnvalidated(pattern, name) ||
		strings.Contains(name, "[") && doublestar.MatchUnvalidated(literalBrackets.Replace(pattern), name)
}

// globWalk returns the folder that a valid pattern starts in, and the walk that finds its matches.
func globWalk(pattern string) (base string, options walk) {
	base, glob := doublestar.SplitPattern(pattern)
	options.depth = maxDepth
	options.asked = strings.FieldsFunc(glob, func(r rune) bool { return strings.ContainsRune("/{,}", r) })
	if !strings.Contains(pattern, "/") { // a bare name matches at any depth
		options.keep = func(relative string) bool { return matchesGlob(glob, path.Base(relative)) }
		return base, options
	}
	options.keep = func(relative string) bool { return matchesGlob(glob, relative) }
	if !strings.Contains(glob, "**") {
		options.depth = min(strings.Count(glob, "/")+1, maxDepth)
	}
	return base, options
}

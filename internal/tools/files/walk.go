package files

import (
	"cmp"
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

// found is what a walk collected: paths from the root, with a slash after each folder.
type found struct {
	Paths     []string `json:"paths"`
	Truncated bool     `json:"truncated,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func (k walk) skips(name string) bool {
	return (name == ".git" || name == "node_modules") && !k.all && !slices.Contains(k.asked, name)
}

// collect goes level by level, so that a result that is cut short has the top of the tree.
// It follows no link.
func (w *Workspace) collect(ctx context.Context, top string, k walk) (found, error) {
	result := found{Paths: []string{}}
	visited := 0
	level := []string{""}
levels:
	for depth := 0; depth < k.depth && len(level) > 0; depth++ {
		var next []string
		for _, dir := range level {
			entries, err := w.entries(path.Join(top, dir))
			if ctx.Err() != nil || err != nil && dir == "" {
				return result, cmp.Or(ctx.Err(), err)
			} else if err != nil && len(result.Notes) < maxNotes {
				result.Notes = append(result.Notes, err.Error())
			}
			for _, entry := range entries {
				if k.skips(entry.Name()) {
					continue
				}
				relative := dir + entry.Name()
				mark := ""
				if entry.IsDir() {
					next = append(next, relative+"/")
					mark = "/"
				}
				kept := k.keep == nil || k.keep(relative)
				visited++
				if visited > maxVisited || kept && len(result.Paths) == maxListed {
					result.Truncated = true
					break levels
				}
				if kept {
					result.Paths = append(result.Paths, path.Join(top, relative)+mark)
				}
			}
		}
		level = next
		result.Truncated = depth+1 == maxDepth && len(level) > 0
	}
	if result.Truncated {
		result.Notes = append(result.Notes, fmt.Sprintf("truncated at %d results; ask for a deeper folder or a narrower pattern", len(result.Paths)))
	}
	slices.Sort(result.Paths)
	return result, nil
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

func (w *Workspace) listDirectory(ctx context.Context, args listArgs) (found, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return found{}, err
	}
	depth := 1
	if args.Depth < 0 {
		return found{}, fmt.Errorf("depth is %d; give 1 or more, or set recursive for all levels", args.Depth)
	} else if args.Recursive {
		depth = maxDepth
	}
	return w.collect(ctx, name, walk{depth: min(cmp.Or(args.Depth, depth), maxDepth), all: args.All})
}

type searchArgs struct {
	Pattern string `json:"pattern" jsonschema:"*.ts matches at any depth; src/**/*.{js,ts} matches from the root"`
	All     bool   `json:"all,omitempty" jsonschema:"Include .git and node_modules"`
}

func (w *Workspace) searchFiles(ctx context.Context, args searchArgs) (found, error) {
	pattern := strings.TrimSuffix(filepath.ToSlash(args.Pattern), "/")
	if len(pattern) > maxGlob || strings.Count(pattern, "{") > maxBraces {
		return found{}, fmt.Errorf("the pattern is over the limit of %d bytes or %d {groups}; split it into several searches", maxGlob, maxBraces)
	}
	if pattern == "" || !doublestar.ValidatePattern(pattern) {
		return found{}, fmt.Errorf("%q is not a glob; try one like *.ts or src/**/*.go", args.Pattern)
	}
	base, glob := doublestar.SplitPattern(pattern)
	top, err := w.locate(base)
	if err != nil {
		return found{}, err
	}
	k := walk{depth: maxDepth, all: args.All, asked: strings.FieldsFunc(glob, func(r rune) bool { return strings.ContainsRune("/{,}", r) })}
	k.keep = func(relative string) bool { return doublestar.MatchUnvalidated(glob, relative) }
	if !strings.Contains(pattern, "/") {
		k.keep = func(relative string) bool { return doublestar.MatchUnvalidated(glob, path.Base(relative)) }
	} else if !strings.Contains(glob, "**") {
		k.depth = min(strings.Count(glob, "/")+1, maxDepth)
	}
	result, err := w.collect(ctx, top, k)
	if err == nil && len(result.Paths) == 0 {
		result.Notes = append(result.Notes, "nothing matches; a glob must match a whole name, case included, so try *word*")
	}
	return result, err
}

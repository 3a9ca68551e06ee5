// Package watch tells when files change. It polls, so an editor's save by renaming, a folder that is made anew and a
// network drive all need no special care.
package watch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxEntries  = 10_000
	interval    = 200 * time.Millisecond
	maxDebounce = 10 // intervals
	// A file that changes during this many runs in a row is taken to be written by them.
	outputAfter = 3
)

var ignoredNames = []string{
	".git", ".hg", ".svn", "node_modules", "__pycache__", ".venv", "venv", ".pytest_cache", ".mypy_cache",
	".ruff_cache", ".idea", ".DS_Store",
	"4913", // Vim's probe of a folder
}

var ignoredSuffixes = []string{"~", ".swp", ".swx", ".swo", ".tmp", ".pyc", ".log"}

// A Watcher remembers how some files and folders last were. Its methods are called one at a time.
type Watcher struct {
	roots   []string
	ignore  func(fs.FileInfo) bool
	seen    snapshot
	streaks map[string]int // during how many runs in a row each file has changed
}

type snapshot map[string]fs.FileInfo

// New starts to watch paths, apart from the files and folders in them for which ignore is true.
func New(paths []string, ignore func(fs.FileInfo) bool) (*Watcher, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
	}
	w := &Watcher{roots: paths, ignore: ignore}
	var err error
	w.seen, err = w.scan()
	return w, err
}

// Wait returns the files that have changed since it last returned, once the changes have paused.
func (w *Watcher) Wait(ctx context.Context) ([]string, error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	previous := w.seen
	busy := 0
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		}
		now, err := w.scan()
		if err != nil {
			return nil, err
		}
		changed := w.seen.changes(now)
		if len(changed) == 0 {
			busy = 0
		} else if len(previous.changes(now)) == 0 || busy == maxDebounce {
			w.seen = now
			return changed, nil
		} else {
			busy++
		}
		previous = now
	}
}

// Ran is called after the work that a change set off. A file that such work keeps writing would set it off for ever,
// so its changes stop counting. Ran returns the files for which that begins now.
func (w *Watcher) Ran() (outputs []string) {
	now, err := w.scan()
	if err != nil { // Wait reports it
		return nil
	}
	streaks := map[string]int{}
	for _, path := range w.seen.changes(now) {
		streaks[path] = w.streaks[path] + 1
		if streaks[path] == outputAfter {
			outputs = append(outputs, path)
		}
		if streaks[path] >= outputAfter {
			w.seen[path] = now[path]
		}
	}
	w.streaks = streaks
	return outputs
}

func (w *Watcher) scan() (snapshot, error) {
	files := snapshot{}
	entries := 0
	var visit func(path string, info fs.FileInfo)
	visit = func(path string, info fs.FileInfo) {
		if !info.IsDir() {
			files[path] = info
			return
		}
		children, _ := os.ReadDir(path) // what cannot be read counts as gone
		for _, child := range children {
			if entries > maxEntries || isIgnored(child.Name()) {
				continue
			}
			entries++
			inner := filepath.Join(path, child.Name())
			info, err := os.Stat(inner)
			isLinkedFolder := err == nil && info.IsDir() && !child.IsDir()
			if err == nil && !isLinkedFolder && !w.ignore(info) {
				visit(inner, info)
			}
		}
	}
	for _, root := range w.roots {
		if info, err := os.Stat(root); err == nil {
			visit(root, info)
		}
	}
	if entries > maxEntries {
		return nil, fmt.Errorf("there are more than %d files and folders", maxEntries)
	}
	return files, nil
}

func isIgnored(name string) bool {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	isEmacsFile := strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "#")
	return isEmacsFile || slices.Contains(ignoredNames, name) || slices.ContainsFunc(ignoredSuffixes, hasSuffix)
}

// changes returns the files that were added, removed or written, in order.
func (s snapshot) changes(now snapshot) (paths []string) {
	for path, info := range now {
		old := s[path]
		if old == nil || old.Size() != info.Size() || old.Mode() != info.Mode() ||
			!old.ModTime().Equal(info.ModTime()) {
			paths = append(paths, path)
		}
	}
	for path, old := range s {
		if old != nil && now[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

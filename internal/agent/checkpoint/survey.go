package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Access is what a confined command may do with a path.
type Access int8

// The kinds of access, the widest first.
const (
	unjudged Access = iota
	Open
	ReadOnly
	Hidden
)

// A Survey is the paths in the folder that a confined command must be kept from, if all it does is to be taken back.
type Survey struct {
	ReadOnly, Hidden []string
}

// Survey describes the folder as Begin has just saved it. What lies below a path that it names is not named again,
// unless it needs more.
func (s *Store) Survey() (survey Survey) {
	links := map[uint64]uint64{} // how many of a file's hard links are in the folder, by its inode
	for _, entries := range s.tree {
		for _, e := range entries {
			if e.State.Kind == File && e.Stamp.Links > 1 {
				links[e.Stamp.Inode]++
			}
		}
	}
	var visit func(dir string, inherited Access)
	visit = func(dir string, inherited Access) {
		for _, e := range s.tree[dir] {
			access := e.access
			isShared := e.State.Kind == File && e.Stamp.Links > max(links[e.Stamp.Inode], 1)
			switch {
			case e.State.Kind == Special, e.State.Kind == Closed:
				access = Hidden
			case e.State.Kind == Repository, e.State.isUnread(), isShared:
				access = max(access, ReadOnly)
			}
			if e.State.Kind == Link && max(access, inherited) > Open {
				survey.ReadOnly = append(survey.ReadOnly, s.targetInFolder(join(dir, e.Name))...)
			}
			if access > inherited && access == Hidden {
				survey.Hidden = append(survey.Hidden, join(dir, e.Name))
			} else if access > inherited {
				survey.ReadOnly = append(survey.ReadOnly, join(dir, e.Name))
			}
			if e.State.Kind == Folder && access != Hidden {
				visit(join(dir, e.Name), max(access, inherited))
			}
		}
	}
	visit("", Open)
	return survey
}

// targetInFolder returns what a link leads to, if that is in the folder. AGENTS.md is often a link to another file.
func (s *Store) targetInFolder(link string) []string {
	target, err := filepath.EvalSymlinks(link)
	if err != nil || !strings.HasPrefix(target, join(s.options.Folder, "")) {
		return nil
	}
	return []string{target}
}

// IsSaved reports whether the open step has saved each file that it names, or found that there is none.
func (s *Store) IsSaved() bool {
	return !slices.ContainsFunc(s.journal.open.Changes, func(c Change) bool {
		return c.Before.isUnread() || c.Before.Kind == Special
	})
}

// DisarmRepositories renames each .git that the latest step made to _git, and returns their new paths. Under that name
// it is saved like any folder, and git runs none of its hooks. It follows an End.
func (s *Store) DisarmRepositories() (renamed []string, _ error) {
	steps := s.journal.steps
	if len(steps) == 0 {
		return nil, nil
	}
	last := &steps[len(steps)-1]
	for _, c := range last.Changes {
		path := string(c.Path)
		if c.After.Kind != Repository || c.Before.Kind == Repository || !hasRealParent(path) {
			continue
		}
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		inert := strings.TrimSuffix(path, ".git") + "_git"
		for _, err := os.Lstat(inert); err == nil; _, err = os.Lstat(inert) {
			inert += "_"
		}
		if renamed == nil {
			if err := s.begin(&step{Turn: last.Turn, Time: last.Time, Folder: last.Folder}); err != nil {
				return nil, err
			}
		}
		if err := os.Rename(path, inert); err != nil {
			return renamed, err
		}
		renamed = append(renamed, inert)
	}
	return renamed, s.End(time.Time{})
}

package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"agentchat/internal/base/store"
)

// An Outcome is what a rewind or a redo did, or would do.
type Outcome struct {
	Done    []Change // each from what was there to what is there now
	Changed []Name   // left alone, since someone else has changed them
	Unsaved []Name   // left alone, since no copy was saved
	Rebuild []Name   // the folders that are gone, and that a tool can make again
	Commits []Name   // the repositories that have moved on
	Remarks []string // what else cannot be taken back
}

// Preview returns what Rewind would do now.
func (s *Store) Preview(turns []int) (Outcome, error) {
	r, err := s.plan(turns, false)
	r.opened.close()
	return r.Outcome, err
}

// Rewind takes back what those turns did. If it fails or is killed, nothing is lost, and it can be run again.
func (s *Store) Rewind(turns []int, withDoubtful bool) (Outcome, error) {
	return s.restore(turns, false, withDoubtful, record{Rewound: turns})
}

// Redo takes back a Rewind of those turns.
func (s *Store) Redo(turns []int) (Outcome, error) {
	return s.restore(turns, true, true, record{Redone: turns})
}

func (s *Store) restore(turns []int, forward, withDoubtful bool, done record) (Outcome, error) {
	r, err := s.plan(turns, forward)
	defer r.opened.close()
	if err != nil || s.journal == nil {
		return r.Outcome, err
	}
	r.Done = slices.DeleteFunc(r.Done, func(c Change) bool { return c.Doubtful && !withDoubtful })
	if err := r.apply(); err != nil {
		return r.Outcome, err
	}
	// Other chats must not take these changes for their own.
	done.Restored = &step{Time: time.Now(), Changes: r.Done}
	return r.Outcome, s.journal.write(done)
}

// A restoration puts paths into other states.
type restoration struct {
	Outcome
	store  *Store
	opened openings
	moves  map[Name]Name // where a file that was not saved now is, by where it belongs
}

func (s *Store) plan(turns []int, forward bool) (*restoration, error) {
	r := &restoration{store: s, moves: map[Name]Name{}}
	sum, err := s.Sum(turns)
	if err != nil {
		return r, err
	}
	if !forward {
		r.Changed = sum.Broken
		r.Remarks = sum.Remarks
		for i, c := range sum.Changes {
			sum.Changes[i] = c.reversed()
		}
	}
	for _, c := range sum.Changes {
		if err := r.consider(c, sum.Changes); err != nil {
			return r, err
		}
	}
	return r, nil
}

// consider sorts a change that is wanted into the Outcome.
func (r *restoration) consider(c Change, all []Change) error {
	if c.Is(Repository) {
		r.Commits = append(r.Commits, c.Path)
		return nil
	}
	isRebuilt := c.Is(Rebuilt)
	if c.After.Kind == Rebuilt {
		r.Rebuild = append(r.Rebuild, c.Path)
		c.After = State{} // what took its place goes, and a tool must make it again
	}
	now, err := r.stateOf(c)
	switch {
	case err != nil:
		return err
	case now == c.After, isRebuilt && now.Kind == Folder && c.After.Kind == Absent:
	case now.Kind == Folder && c.Before.Kind == Rebuilt:
		c.Before = now
		r.Done = append(r.Done, c)
	case now.Kind == Absent && c.Before.Kind != c.After.Kind && r.store.canWrite(c.After):
		c.Before = now // a restoration stopped between removing the one and making the other
		r.Done = append(r.Done, c)
	case now != c.Before:
		r.Changed = append(r.Changed, c.Path)
	case !r.canMake(c, all):
		r.Unsaved = append(r.Unsaved, c.Path)
	default:
		r.Done = append(r.Done, c)
	}
	return nil
}

// stateOf returns what is at the path of c now.
func (r *restoration) stateOf(c Change) (State, error) {
	path := string(c.Path)
	r.opened.openParents(path)
	e, err := current(path, r.store.options.Limits.File, nil, !c.Before.isUnread())
	if e.State.Kind == Folder {
		e.State.Mode = r.opened.modeOf(path, e.State.Mode)
	}
	return e.State, err
}

func (s *Store) canWrite(want State) bool {
	return want.Kind == Folder || want.Kind == Link || want.Kind == File && s.copies.has(want.ID)
}

func (r *restoration) canMake(c Change, all []Change) bool {
	want := c.After
	switch {
	case want.Kind == Special, want.Kind == Closed, c.Before.Kind == Closed:
		return false
	case want.Kind != File, r.store.copies.has(want.ID), want.ID == c.Before.ID:
		return true
	}
	// A file that was only moved need not have been saved.
	i := slices.IndexFunc(all, func(other Change) bool {
		isSame := other.Before.Size == want.Size && other.Before.Modified == want.Modified
		return want.isUnread() && isSame && other.After.Kind == Absent
	})
	if i >= 0 && c.Before.Kind == Absent {
		now, _ := r.stateOf(all[i])
		if now == all[i].Before {
			r.moves[c.Path] = all[i].Path
		}
	}
	return r.moves[c.Path] != ""
}

// apply saves all that it is going to replace, then removes from the bottom up, and then makes from the top down.
func (r *restoration) apply() error {
	if err := r.saveReplaced(); err != nil {
		return fmt.Errorf("nothing was changed, since the files as they are now cannot be saved: %w", err)
	}
	planned := r.Done
	r.Done = nil
	stays := map[Name]bool{}
	moved := map[Name]bool{}
	for _, from := range r.moves {
		moved[from] = true
	}
	var emptied []Change // folders that may still hold a file which is to be moved
	for _, c := range slices.Backward(planned) {
		if c.Before.Kind == Absent || c.Before.Kind == c.After.Kind || moved[c.Path] {
			continue
		}
		err := r.remove(c)
		switch {
		case err != nil && c.Before.Kind == Folder && c.After.Kind == Absent:
			emptied = append(emptied, c)
		case err != nil && c.Before.Kind == Folder:
			stays[c.Path] = true
		case err != nil:
			return err
		}
	}
	for _, c := range planned {
		if c.After.Kind == Absent || stays[c.Path] {
			continue
		}
		stays[c.Path] = !hasRealParent(string(c.Path))
		if stays[c.Path] {
			continue
		}
		if err := r.make(c); err != nil {
			return fmt.Errorf("cannot restore %s: %w", c.Path, err)
		}
	}
	for _, c := range emptied {
		stays[c.Path] = r.remove(c) != nil
	}
	for _, c := range planned {
		if stays[c.Path] {
			r.Changed = append(r.Changed, c.Path)
		} else {
			r.Done = append(r.Done, c)
		}
	}
	return nil
}

// saveReplaced makes sure that the restoration can itself be taken back. A file that cannot be saved is left alone.
func (r *restoration) saveReplaced() error {
	copies := r.store.copies
	var planned []Change
	for _, c := range r.Done {
		isMoved := c.Before.isUnread() && slices.Contains(slices.Collect(maps.Values(r.moves)), c.Path)
		if c.Before.Kind == File && c.Before.ID != c.After.ID && !isMoved && !copies.has(c.Before.ID) {
			if c.Before.Size > r.store.options.Limits.Folder {
				r.Unsaved = append(r.Unsaved, c.Path)
				continue
			}
			r.store.evictFor(c.Before.Size) // if that is not enough, the next step or Close makes up for it
			if err := r.save(c); err != nil {
				return err
			}
		}
		planned = append(planned, c)
	}
	r.Done = planned
	return errors.Join(copies.base.sync(), copies.kept.sync())
}

func (r *restoration) save(c Change) error {
	path := string(c.Path)
	e, err := lookAt(path, 0)
	if err != nil {
		return err
	}
	e.State.ID = c.Before.ID
	if err := read(path, &e, r.store.copies.kept, true); err != nil {
		return err
	}
	if !r.store.copies.has(c.Before.ID) {
		return fmt.Errorf("%s cannot be read", path)
	}
	return nil
}

func (r *restoration) remove(c Change) error {
	path := string(c.Path)
	r.opened.open(filepath.Dir(path), 0o300)
	if c.Before.Kind == Folder {
		r.opened.open(path, 0o700)
		removeRebuilt(path)
	}
	if err := os.Remove(path); err != nil && !isAbsent(err) {
		return err
	}
	r.opened.forget(path)
	return nil
}

// removeRebuilt empties dir if it holds nothing but folders that a tool can make again.
func removeRebuilt(dir string) {
	entries, _ := os.ReadDir(dir) // if it cannot be read, it stays
	for _, e := range entries {
		if !e.IsDir() || !isRebuilt(filepath.Join(dir, e.Name())) {
			return
		}
	}
	for _, e := range entries {
		_ = os.RemoveAll(filepath.Join(dir, e.Name())) // or else dir stays, and is named
	}
}

func (r *restoration) make(c Change) error {
	path := string(c.Path)
	want := c.After
	r.opened.open(filepath.Dir(path), 0o300)
	switch {
	case want.Kind == Folder:
		if err := os.Mkdir(path, want.Mode|0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		r.opened.forget(path)
		if err := os.Chmod(path, want.Mode); err != nil {
			return err
		}
		r.opened.open(path, 0o700)
		return nil
	case r.moves[c.Path] != "":
		from := string(r.moves[c.Path])
		r.opened.open(filepath.Dir(from), 0o300)
		return errors.Join(os.Rename(from, path), os.Chmod(path, want.Mode))
	case want.Kind == File && want.ID == c.Before.ID:
		return os.Chmod(path, want.Mode)
	}
	draft := draftOf(path)
	_ = os.Remove(draft)
	err := r.write(draft, want)
	if err == nil {
		if runtime.GOOS == "windows" { // which replaces no read-only file
			r.opened.open(path, 0o200)
		}
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = os.Remove(draft)
		return err
	}
	r.opened.forget(path)
	return nil
}

// draftOf is the same each time, so that a second try removes what a killed one left.
func draftOf(path string) string {
	return filepath.Join(filepath.Dir(path), ".agentchat-"+store.Digest(path))
}

func (r *restoration) write(path string, want State) error {
	if want.Kind == Link {
		return os.Symlink(string(want.Target), path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r.store.copies.open(want.ID))
	err = errors.Join(err, file.Chmod(want.Mode), file.Close())
	if err == nil && want.isUnread() { // by which it is known. Any other must look new to a build tool.
		err = os.Chtimes(path, time.Time{}, time.Unix(0, want.Modified))
	}
	return err
}

// Content returns a saved file's content, if there is a copy of at most limit bytes.
func (s *Store) Content(state State, limit int64) (_ []byte, found bool) {
	if s.journal == nil || state.Size > limit || !s.copies.has(state.ID) {
		return nil, false
	}
	content, err := io.ReadAll(s.copies.open(state.ID))
	return content, err == nil
}

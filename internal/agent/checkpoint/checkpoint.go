// Package checkpoint saves what a call may change on disk, and takes its changes back.
//
// A call is a step. The files are looked at before and after it, and only what differs is recorded, so that a change
// made by anyone else at another time is never taken back. Each chat has a store of its own, which it makes at its
// first step.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/store"
)

// Limits bound what is saved.
type Limits struct {
	File    int64 // bytes of one file; a larger one is not saved
	Folder  int64 // bytes of all the files that are saved
	Entries int64
	Quota   int64 // bytes of all chats' stores
}

// DefaultLimits are those that the manual states.
var DefaultLimits = Limits{File: 64 << 20, Folder: 768 << 20, Entries: 200_000, Quota: 1 << 30}

// Options say where a Store is, and what it saves. Their paths are absolute and have no link in them.
type Options struct {
	Dir    string   // of this store; the folders beside it are those of other chats
	Folder string   // the working folder
	Own    []string // agentchat's folders, which are never saved
	Limits Limits
	// Access says what a confined command may do with a path. It is asked once for each.
	Access func(path string) Access
}

// A Store holds the steps of one chat. It is used by one goroutine at a time.
type Store struct {
	options   Options
	journal   *journal // nil until the store is opened
	copies    copies
	tree      tree // the folder at the latest scan
	savedTree tree
	tooLarge  error
	stopBeat  func()
	wereQuiet func() bool // see Watch
	others    int64       // bytes of the other chats' stores, when they were last measured
	measured  time.Time
}

// New returns a Store, and touches nothing.
func New(options Options) *Store { return &Store{options: options} }

// open opens the store, or with create makes it. It finishes a step that a killed process left open.
func (s *Store) open(create bool) (exists bool, err error) {
	if s.journal != nil {
		return true, nil
	}
	if _, err := os.Stat(s.options.Dir); err != nil && !create {
		return false, nil
	}
	j, err := openJournal(s.options.Dir)
	if err != nil {
		return false, err
	}
	s.copies, err = openCopies(s.options.Dir)
	if err != nil {
		return false, errors.Join(err, j.log.Close())
	}
	s.journal = j
	if j.open != nil {
		if err := s.recover(); err != nil {
			s.release()
			return false, fmt.Errorf("the call that was interrupted cannot be accounted for: %w", err)
		}
	}
	s.dropTree()
	return true, nil
}

func (s *Store) recover() (err error) {
	if folder := string(s.journal.open.Folder); folder != "" {
		defer func(own string) { s.options.Folder = own }(s.options.Folder)
		s.options.Folder = folder
		s.tree, err = loadTree(s.options.Dir)
		if err != nil {
			return err
		}
	}
	return s.End(s.lastBeat().Add(killMargin))
}

// A Step says what a call may change.
type Step struct {
	Turn        int
	WholeFolder bool
	Files       []string // absolute, with no link in them; they need not exist
	// Follows says that a step of the whole folder has just ended, so that no write of a job falls between the two.
	Follows bool
	Remark  string // names the call, if it may do more than can be taken back
}

// Begin saves what the step may change. It may be called again before End, to start afresh.
func (s *Store) Begin(ctx context.Context, next Step) error {
	if _, err := s.open(true); err != nil {
		return err
	}
	opened := &step{Turn: next.Turn, Time: time.Now(), Remark: next.Remark}
	if next.WholeFolder {
		opened.Folder = Name(s.options.Folder)
	}
	if next.WholeFolder && (!next.Follows || s.tree == nil) {
		if err := s.saveFolder(ctx); err != nil {
			return err
		}
	}
	for _, path := range withMissingParents(next.Files) {
		if next.WholeFolder && s.isScanned(path) {
			continue
		}
		e, err := s.saveFile(path)
		if err != nil {
			return err
		}
		opened.Changes = append(opened.Changes, Change{Path: Name(path), Before: e.State})
	}
	return s.begin(opened)
}

// Watch begins a step for the background jobs. It follows the End of a step of the whole folder.
// wereQuiet is nil during a turn. Between turns, it reports whether the jobs are known to have written no byte since.
func (s *Store) Watch(ctx context.Context, turn int, wereQuiet func() bool) error {
	if s.tree == nil {
		if err := s.Refresh(ctx); err != nil {
			return err
		}
	}
	err := s.begin(&step{Turn: turn, Time: time.Now(), Folder: Name(s.options.Folder), Doubtful: wereQuiet != nil})
	s.wereQuiet = wereQuiet
	return err
}

// Refresh saves the folder as it is, and records no change. No step may be open.
func (s *Store) Refresh(ctx context.Context) error {
	if _, err := s.open(true); err != nil {
		return err
	}
	err := s.saveFolder(ctx)
	if err != nil {
		s.tree = nil
	}
	return err
}

func (s *Store) begin(opened *step) error {
	s.wereQuiet = nil
	if opened.Folder != "" {
		if err := saveTree(s.options.Dir, s.savedTree, s.tree); err != nil {
			s.dropTree()
			return err
		}
		s.savedTree = s.tree
	}
	if err := s.journal.write(record{Opened: opened}); err != nil {
		s.Abandon()
		return err
	}
	s.startBeat()
	return nil
}

func (s *Store) isScanned(path string) bool {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if e, found := s.tree.find(filepath.Dir(dir), Name(filepath.Base(dir))); found || dir == s.options.Folder {
			return !found || e.State.Kind == Folder
		}
	}
	return false
}

// withMissingParents adds the folders that writing the files would make. It leaves out what is in a .git.
func withMissingParents(files []string) (all []string) {
	for _, path := range files {
		for !isInRepository(path) && !slices.Contains(all, path) {
			all = append(all, path)
			path = filepath.Dir(path)
			if _, err := os.Lstat(path); !isAbsent(err) {
				break
			}
		}
	}
	return all
}

func isInRepository(path string) bool {
	return filepath.Base(path) == ".git" || path != filepath.Dir(path) && isInRepository(filepath.Dir(path))
}

func (s *Store) saveFile(path string) (entry, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() <= s.options.Limits.File {
		if _, err := s.makeRoom(info.Size()); err != nil {
			return entry{}, err
		}
	}
	return current(path, s.options.Limits.File, s.copies.kept, false)
}

func (s *Store) saveFolder(ctx context.Context) error {
	if s.tooLarge != nil {
		return s.tooLarge
	}
	now, err := (&scan{options: &s.options, previous: s.tree}).run(ctx)
	if errors.Is(err, ErrTooLarge) {
		s.tooLarge = err
	}
	if err != nil {
		return err
	}
	size := unsavedBytes(now, s.tree)
	droppedBase, err := s.makeRoom(size)
	if err != nil {
		return err
	}
	if droppedBase {
		return s.saveFolder(ctx)
	}
	if err := s.copies.readAll(ctx, now, s.tree, size, false); err != nil {
		return err
	}
	s.tree = now
	return nil
}

// Abandon forgets the open step, whose call was not run.
func (s *Store) Abandon() {
	if s.journal != nil && s.journal.open != nil {
		s.endBeat()
		_ = s.journal.write(record{Closed: &step{}}) // if that is lost, the step is found to have changed nothing
	}
}

// End records what the open step has changed, if there is one. Unless until is zero, what has been written since then
// is someone else's.
func (s *Store) End(until time.Time) error {
	if s.journal == nil || s.journal.open == nil {
		return nil
	}
	closed := *s.journal.open
	changes, err := s.changesOf(closed)
	if err != nil {
		return err // the step stays open, so that a later try can still account for it
	}
	s.endBeat()
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		return s.makesOwn(c) || !until.IsZero() && c.changed > until.UnixNano() && c.After.Kind != Folder
	})
	if len(changes) > 0 && s.wereQuiet != nil && s.wereQuiet() {
		changes = withoutNewContents(changes)
	}
	if len(changes) > 0 {
		changes = withoutOthers(changes, s.options.Dir, closed.Time)
	}
	closed.Time = time.Now()
	closed.Changes = nil
	for _, c := range changes {
		c.Doubtful = closed.Doubtful
		closed.Changes = append(closed.Changes, c)
	}
	return s.journal.write(record{Closed: &closed})
}

// makesOwn reports whether c is agentchat making one of its folders, as it may when the working folder is the home.
func (s *Store) makesOwn(c Change) bool {
	leadsTo := func(own string) bool { return strings.HasPrefix(join(own, ""), join(string(c.Path), "")) }
	isMade := c.Before.Kind == Absent && (c.After.Kind == Folder || c.After.Kind == Closed)
	return isMade && slices.ContainsFunc(s.options.Own, leadsTo)
}

// withoutNewContents leaves the changes that can be made without writing a byte, such as a move or a removal.
func withoutNewContents(changes []Change) []Change {
	old := map[string]bool{}
	for _, c := range changes {
		old[c.Before.ID] = true
	}
	return slices.DeleteFunc(changes, func(c Change) bool {
		return c.After.Kind == File && c.After.Size > 0 && !c.After.isUnread() && !old[c.After.ID]
	})
}

func (s *Store) changesOf(opened step) (changes []Change, _ error) {
	for _, c := range opened.Changes {
		e, err := current(string(c.Path), s.options.Limits.File, s.copies.kept, true)
		if err != nil { // the disk may be full, and the content is needed only once it is about to be replaced
			e, err = current(string(c.Path), s.options.Limits.File, nil, true)
		}
		if err != nil {
			return nil, err
		}
		if e.State != c.Before {
			changes = append(changes, Change{Path: c.Path, Before: c.Before, After: e.State, changed: e.Stamp.Changed})
		}
	}
	if opened.Folder == "" {
		return changes, nil
	}
	before := s.tree
	room := s.options.Limits.Quota - s.copies.size()
	isWhole, err := s.scanAfter(room)
	if err != nil && room > 0 {
		isWhole, err = s.scanAfter(0)
	}
	if err != nil {
		return nil, err
	}
	changes = append(changes, differences(before, s.tree)...)
	if !isWhole || len(s.tree) == 0 {
		s.tree = nil // some of its files are not saved, so the next step starts afresh
	}
	return changes, nil
}

func (s *Store) scanAfter(room int64) (isWhole bool, _ error) {
	ctx := context.Background() // a call that was cancelled has to be accounted for too
	options := s.options
	options.Limits.Entries *= 10
	now, err := (&scan{options: &options, previous: s.tree, isAfter: true}).run(ctx)
	if err != nil {
		return false, err
	}
	size := unsavedBytes(now, s.tree)
	room = min(room, s.evictFor(size))
	if err := s.copies.readAll(ctx, now, s.tree, room, true); err != nil {
		return false, err
	}
	s.tree = now
	return size <= room, nil
}

func (s *Store) dropTree() {
	s.tree = nil
	s.savedTree = nil
	_ = store.RemoveLog(filepath.Join(s.options.Dir, treeName)) // it is read only for an open step
}

// Turns returns those that have changed something, and are not rewound.
func (s *Store) Turns() ([]int, error) {
	if exists, err := s.open(false); !exists {
		return nil, err
	}
	return s.journal.turns(), nil
}

// Sum returns what those turns did.
func (s *Store) Sum(turns []int) (Summary, error) {
	if exists, err := s.open(false); !exists {
		return Summary{}, err
	}
	return s.journal.sum(turns), nil
}

// Close keeps only what the chat's changes need. If that fails, or a step is open, it keeps everything.
func (s *Store) Close() {
	if s.journal == nil {
		return
	}
	isUnused := len(s.journal.steps) == 0 && s.journal.open == nil
	if s.journal.open == nil && s.copies.keepOnly(s.journal.needed(s.options.Limits.Quota, s.copies.has)) == nil {
		s.dropTree()
	}
	s.release()
	if isUnused {
		_ = Remove(s.options.Dir) // or else the quota takes it
	}
}

func (s *Store) release() {
	s.endBeat()
	s.copies.base.close()
	s.copies.kept.close()
	_ = s.journal.log.Close() // a record that is lost leaves its step open, and that is recovered
	s.journal = nil
}

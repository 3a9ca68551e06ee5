package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"agentchat/internal/base/store"
)

// ErrTooLarge is wrapped by the error for a folder that is over the Limits.
var ErrTooLarge = errors.New("the folder is too large to save")

// A tree is a folder at one moment: the entries of each folder in it, in order, by that one's path.
// A list that has not changed is shared with the tree before.
type tree map[string][]entry

// An entry is one path of a tree.
type entry struct {
	Name  Name  `json:"name"`
	State State `json:"state"`
	Stamp stamp `json:"stamp"`
	// Racy says that it changed so shortly before it was seen that another change might keep its stamp.
	Racy bool `json:"racy,omitempty"`

	access Access
}

func (t tree) find(dir string, name Name) (entry, bool) {
	i, found := slices.BinarySearchFunc(t[dir], name, func(e entry, name Name) int { return cmp.Compare(e.Name, name) })
	if !found {
		return entry{}, false
	}
	return t[dir][i], true
}

// A scan makes a tree by looking at stamps alone. A file that has to be read is left with no ID.
type scan struct {
	options  *Options
	previous tree
	// isAfter says that what is new was made by a call, so it may be opened even if its mode forbids that.
	isAfter bool
	began   int64

	group        *errgroup.Group
	count, bytes atomic.Int64
	mu           sync.Mutex
	result       tree
}

func (s *scan) run(ctx context.Context) (tree, error) {
	s.began = time.Now().UnixNano()
	s.result = make(tree, len(s.previous))
	s.group, ctx = errgroup.WithContext(ctx)
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	s.group.Go(func() error {
		// The folder is the one entry of "", so that its own mode counts too.
		root, err := s.look(ctx, "", s.options.Folder, true)
		if err == nil && root.State.Kind == Absent && s.isAfter { // the call has removed the folder itself
			return nil
		}
		if err == nil && root.State.Kind != Folder {
			err = fmt.Errorf("%s cannot be read", s.options.Folder)
		}
		s.put("", []entry{root})
		return err
	})
	err := s.group.Wait()
	return s.result, err
}

func (s *scan) put(dir string, entries []entry) {
	if slices.Equal(entries, s.previous[dir]) {
		entries = s.previous[dir]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result[dir] = entries
}

func join(dir string, name Name) string {
	if dir == "" || os.IsPathSeparator(dir[len(dir)-1]) {
		return dir + string(name)
	}
	return dir + string(filepath.Separator) + string(name)
}

// look returns the entry called name in dir, and scans what is below it: in the background, if it may.
func (s *scan) look(ctx context.Context, dir, name string, inBackground bool) (entry, error) {
	path := join(dir, Name(name))
	e, err := lookAt(path, s.began)
	if err != nil || e.State.Kind == Absent {
		return entry{}, err
	}
	e.Name = Name(name)
	old, wasKnown := s.previous.find(dir, e.Name)
	isSame := wasKnown && old.Stamp == e.Stamp && !old.Racy
	e.access = old.access
	if old.access == unjudged {
		e.access = s.options.Access(path)
	}
	switch {
	case name == ".git":
		e.State = State{Kind: Repository, ID: headOf(path)}
	case e.State.Kind == File && isSame:
		e.State = old.State
	case e.State.Kind == File && e.State.Size > s.options.Limits.File:
		e.State = e.State.unread(path, e.Stamp.Modified)
	case e.State.Kind == Folder:
		mayOpen := old.State.Kind == Folder || !wasKnown && s.isAfter
		e.State, err = s.enter(ctx, path, e.State, isSame && old.State.Kind == Folder, mayOpen, inBackground)
	}
	return e, cmp.Or(err, s.weigh(e.State))
}

// lookAt returns the entry for path, without its name or its content.
func lookAt(path string, now int64) (entry, error) {
	info, err := os.Lstat(path)
	if isAbsent(err) {
		return entry{}, nil
	}
	if err != nil {
		return entry{}, err
	}
	e := entry{State: State{Kind: Special, Mode: info.Mode() & modeBits}, Stamp: stampOf(path, info)}
	tick := 20 * time.Millisecond
	if e.Stamp.Changed%int64(10*time.Millisecond) == 0 { // a disk that keeps coarse times
		tick = 2 * time.Second
	}
	e.Racy = e.Stamp.Changed > now-int64(tick)
	switch {
	case info.Mode().IsRegular():
		e.State.Kind = File
		e.State.Size = info.Size()
	case info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // the second is a junction on Windows
		if target, err := os.Readlink(path); err == nil {
			e.State = State{Kind: Link, Target: Name(target)}
		}
	case info.IsDir():
		e.State.Kind = Folder
	}
	return e, nil
}

func (s *scan) weigh(state State) error {
	limits := s.options.Limits
	if s.count.Add(1) > limits.Entries {
		return fmt.Errorf("%w: it has over %d files and folders", ErrTooLarge, limits.Entries)
	}
	// What a call has made is recorded in any case, and saved as far as there is room.
	if state.Kind == File && !state.isUnread() && s.bytes.Add(state.Size) > limits.Folder && !s.isAfter {
		return fmt.Errorf("%w: its files have over %d MiB", ErrTooLarge, limits.Folder>>20)
	}
	return nil
}

// enter scans the folder at path, unless it is of a kind that is not looked into.
func (s *scan) enter(ctx context.Context, path string, state State, isSame, mayOpen, inBackground bool) (State, error) {
	if slices.Contains(s.options.Own, path) {
		return State{Kind: Closed}, nil
	}
	// A folder that has had files stays saved, or a command could make it look rebuilt and then empty it.
	mayBeRebuilt := path != s.options.Folder && len(s.previous[path]) == 0
	if mayBeRebuilt && isRebuilt(path) {
		return State{Kind: Rebuilt}, nil
	}
	if state.Mode&0o500 != 0o500 && mayOpen && os.Chmod(path, state.Mode|0o500) == nil {
		defer func() { _ = os.Chmod(path, state.Mode) }()
		inBackground = false
	}
	names, err := s.namesIn(path, isSame)
	if errors.Is(err, fs.ErrPermission) {
		return State{Kind: Closed}, nil
	}
	if err != nil && !isAbsent(err) {
		return state, err
	}
	list := func() error { return s.list(ctx, path, names, inBackground) }
	if inBackground && s.group.TryGo(list) {
		return state, nil
	}
	return state, list()
}

func (s *scan) namesIn(dir string, isSame bool) (names []string, _ error) {
	if isSame {
		names = make([]string, 0, len(s.previous[dir]))
		for _, e := range s.previous[dir] {
			names = append(names, string(e.Name))
		}
		return names, nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err = file.Readdirnames(-1)
	slices.Sort(names)
	if err == nil && len(names) > 0 { // a folder may be listed and yet not entered
		_, err = os.Lstat(join(dir, Name(names[0])))
	}
	return names, err
}

func (s *scan) list(ctx context.Context, dir string, names []string, inBackground bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	entries := make([]entry, 0, len(names))
	for _, name := range names {
		e, err := s.look(ctx, dir, name, inBackground)
		if err != nil {
			return err
		}
		if e.State.Kind != Absent {
			entries = append(entries, e)
		}
	}
	s.put(dir, entries)
	return nil
}

// isRebuilt reports whether dir is one that a tool can make again: dependencies, a virtual environment or a cache.
func isRebuilt(dir string) bool {
	has := func(name Name) bool {
		_, err := os.Lstat(join(dir, name))
		return err == nil
	}
	return filepath.Base(dir) == "node_modules" || has("CACHEDIR.TAG") || has("pyvenv.cfg")
}

// headOf returns what changes with a commit or a switch of branch, and not with a mere `git status`.
func headOf(repository string) string {
	var stamps strings.Builder
	for _, name := range []string{"HEAD", "logs/HEAD", "refs/heads", "refs/tags", "refs/stash"} {
		if info, err := os.Lstat(filepath.Join(repository, name)); err == nil {
			fmt.Fprintln(&stamps, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return store.Digest(stamps.String())
}

// differences returns how after differs from before, in no order.
func differences(before, after tree) (changes []Change) {
	for dir := range changedFolders(before, after) {
		for _, e := range after[dir] {
			if old, _ := before.find(dir, e.Name); old.State != e.State {
				c := Change{Path: Name(join(dir, e.Name)), Before: old.State, After: e.State, changed: e.Stamp.Changed}
				changes = append(changes, c)
			}
		}
		for _, old := range before[dir] {
			if _, stays := after.find(dir, old.Name); !stays {
				changes = append(changes, Change{Path: Name(join(dir, old.Name)), Before: old.State})
			}
		}
	}
	return changes
}

func changedFolders(before, after tree) map[string]bool {
	changed := map[string]bool{}
	for dir, entries := range after {
		old := before[dir]
		if len(old) != len(entries) || len(old) > 0 && &old[0] != &entries[0] {
			changed[dir] = true
		}
	}
	for dir := range before {
		if _, stays := after[dir]; !stays {
			changed[dir] = true
		}
	}
	return changed
}

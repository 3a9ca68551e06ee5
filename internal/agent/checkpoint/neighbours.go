package checkpoint

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentchat/internal/base/store"
)

// A neighbour is another chat's store.
type neighbour struct {
	dir  string
	used time.Time
}

// neighbours returns the stores beside dir, the oldest first.
func neighbours(dir string) (all []neighbour) {
	entries, _ := os.ReadDir(filepath.Dir(dir)) // those that can be listed are all that can be reckoned with
	for _, entry := range entries {
		other := filepath.Join(filepath.Dir(dir), entry.Name())
		if info, err := os.Stat(filepath.Join(other, journalName)); err == nil && other != dir {
			all = append(all, neighbour{other, info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b neighbour) int { return a.used.Compare(b.used) })
	return all
}

func (n neighbour) size() (size int64) {
	entries, _ := os.ReadDir(n.dir) // one that has just gone takes no room
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// evict removes the oldest stores beside dir until they take at most room bytes, and returns what they take.
// One that is open stays.
func evict(dir string, room int64) (size int64) {
	all := neighbours(dir)
	for _, n := range all {
		size += n.size()
	}
	for _, n := range all {
		if size <= room {
			break
		}
		if freed := n.size(); Remove(n.dir) == nil {
			size -= freed
		}
	}
	return size
}

// Remove deletes the store in dir, if there is one, unless it is open.
func Remove(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := store.RemoveLog(filepath.Join(dir, journalName)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// withoutOthers takes out of changes what the chats beside dir have recorded as theirs since that time.
func withoutOthers(changes []Change, dir string, since time.Time) []Change {
	theirs := map[Name][]Change{}
	for _, n := range neighbours(dir) {
		if n.used.Before(since.Add(-2 * time.Second)) { // a file's clock lags
			continue
		}
		for r := range store.ReadLog[record](filepath.Join(n.dir, journalName)) {
			done := cmp.Or(r.Closed, r.Restored)
			if done == nil || done.Time.Before(since) {
				continue
			}
			for _, c := range done.Changes {
				theirs[c.Path] = append(theirs[c.Path], c)
			}
		}
	}
	for i := range changes {
		ours := &changes[i]
		for _, c := range slices.Backward(theirs[ours.Path]) {
			if c.After == ours.After {
				ours.After = c.Before
			}
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Before == c.After })
}

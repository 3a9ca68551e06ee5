package chat

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"agentchat/internal/base/store"
)

const (
	scratchPrefix = "agentchat-"
	ownerFile     = ".owner" // locked for as long as the folder's process lives, and made only once it is
)

// A scratch is a temporary folder that stands in for that of a chat which is not saved.
type scratch struct {
	dir   string
	owner *store.Log
}

func newScratch() (*scratch, error) {
	dir, err := os.MkdirTemp("", scratchPrefix)
	if err != nil {
		return nil, err
	}
	owner, err := store.OpenLog(filepath.Join(dir, ownerFile))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &scratch{dir, owner}, nil
}

func (s *scratch) remove() {
	_ = s.owner.Close() // nothing was written
	_ = os.RemoveAll(s.dir)
}

// RemoveOrphans removes the temporary folders of processes that were killed, and leaves those in use.
func RemoveOrphans() {
	entries, _ := os.ReadDir(os.TempDir()) // without it there are none
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		info, err := entry.Info()
		isPrivate := err == nil && (info.Mode().Perm() == 0o700 || runtime.GOOS == "windows")
		if !isPrivate {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, ownerFile)); err != nil {
			continue
		}
		if owner, err := store.OpenLog(filepath.Join(dir, ownerFile)); err == nil {
			(&scratch{dir, owner}).remove()
		}
	}
}

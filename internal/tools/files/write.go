package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

type writeArgs struct {
	Path    string `json:"path" jsonschema:"Relative to the root"`
	Content string `json:"content" jsonschema:"The whole text of the file"`
}

type writeResult struct {
	Path    string `json:"path"`
	Size    int    `json:"size"`
	Created bool   `json:"created"`
}

func (w *Workspace) writeFile(_ context.Context, args writeArgs) (writeResult, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return writeResult{}, err
	}
	target := w.follow(name)
	old, err := w.root.Lstat(target)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return writeResult{}, explain(name, err)
	}
	namesFolder := strings.HasSuffix(filepath.ToSlash(args.Path), "/")
	if namesFolder || (exists && old.IsDir()) {
		return writeResult{}, fmt.Errorf("%q names a folder; add a file name", args.Path)
	}
	if exists {
		if err := checkReplaceable(name, old); err != nil {
			return writeResult{}, err
		}
	}
	if err := w.replace(target, args.Content, old); err != nil {
		return writeResult{}, explain(name, err)
	}
	return writeResult{Path: name, Size: len(args.Content), Created: !exists}, nil
}

func checkReplaceable(name string, old fs.FileInfo) error {
	if old.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%q is a link that leads outside the root, or to nothing; write to another path", name)
	}
	if err := checkStat(name, old, nil); err != nil {
		return err
	}
	if old.Mode()&0o222 == 0 {
		return fmt.Errorf("%q is read-only; ask the user to make it writable, or write to another path", name)
	}
	return nil
}

// replace puts content at name in one step, with the mode of old if there is an old file.
func (w *Workspace) replace(name, content string, old fs.FileInfo) error {
	if err := w.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	mode := fs.FileMode(0o666) // less the umask, as any editor would
	if old != nil {
		mode = old.Mode().Perm()
	}
	draft := path.Join(path.Dir(name), ".agentchat-"+rand.Text())
	file, err := w.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	if err == nil && old != nil {
		err = file.Chmod(mode)
	}
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil {
		err = w.root.Rename(draft, name)
	}
	if err != nil {
		_ = w.root.Remove(draft)
	}
	return err
}

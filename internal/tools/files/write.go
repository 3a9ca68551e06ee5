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
	switch {
	case !exists && !errors.Is(err, fs.ErrNotExist):
		err = explain(name, err)
	case exists && old.IsDir(), strings.HasSuffix(filepath.ToSlash(args.Path), "/"):
		err = fmt.Errorf("%q names a folder; add a file name", args.Path)
	case exists && old.Mode()&fs.ModeSymlink != 0:
		err = fmt.Errorf("%q is a link that leads outside the root, or to nothing; write to another path", name)
	case exists && isSpecial(old):
		err = refusal(name, nil)
	case exists && old.Mode()&0o222 == 0:
		err = fmt.Errorf("%q is read-only; ask the user to make it writable, or write to another path", name)
	default:
		err = w.replace(target, args.Content, old)
		if err != nil {
			err = explain(name, err)
		}
	}
	return writeResult{name, len(args.Content), !exists}, err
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

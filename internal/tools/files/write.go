package files

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

type writeArgs struct {
	Path     string `json:"path" jsonschema:"Relative to the root"`
	Content  string `json:"content" jsonschema:"The whole text of the file"`
	Encoding string `json:"encoding,omitempty" jsonschema:"For a file that is not UTF-8, such as gbk"`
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
	if strings.HasSuffix(filepath.ToSlash(args.Path), "/") {
		return writeResult{}, fmt.Errorf("%q names a folder; add a file name", args.Path)
	}
	old, err := w.replaceable(name)
	if err != nil {
		return writeResult{}, err
	}
	var before []byte
	if old != nil && old.Size() <= maxWhole {
		before, _ = w.readWhole(name) // a file that cannot be read has no form to keep
	}
	data, err := args.inFormOf(before)
	if err != nil {
		return writeResult{}, fmt.Errorf("%q is unchanged: %w", name, err)
	}
	if err := w.replace(w.follow(name), data, old); err != nil {
		return writeResult{}, explain(name, err)
	}
	return writeResult{Path: name, Size: len(data), Created: old == nil}, nil
}

// inFormOf returns the content with the encoding, byte order mark and line endings of before.
func (args writeArgs) inFormOf(before []byte) ([]byte, error) {
	f, err := formOf(before, args.Encoding)
	if err != nil {
		return nil, err
	}
	old, isDecoded := f.decode(before)
	if !isDecoded {
		// ASCII is the same in nearly every encoding that has no NUL.
		fitsAny := bytes.IndexByte(before, 0) < 0 && len(args.Content) == utf8.RuneCountInString(args.Content)
		if args.Encoding == "" && !fitsAny {
			return nil, errNotUTF8
		}
		old = string(before)
	}
	return f.encode(withEndingsOf(old, args.Content))
}

var errNotUTF8 = errors.New("it is not UTF-8 text; give its encoding, such as gbk or latin1")

// replaceable returns what is at name, or nil if that is free. It fails if no file may be put there.
func (w *Workspace) replaceable(name string) (fs.FileInfo, error) {
	old, err := w.root.Lstat(w.follow(name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, explain(name, err)
	case old.IsDir():
		return nil, fmt.Errorf("%q names a folder; add a file name", name)
	}
	return old, checkReplaceable(name, old)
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
func (w *Workspace) replace(name string, content []byte, old fs.FileInfo) error {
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
	_, err = file.Write(content)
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

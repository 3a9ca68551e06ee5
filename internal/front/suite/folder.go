package suite

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// A folder is where a run works. Its root keeps every path, and every link, from leading out.
type folder struct {
	dir       string
	root      *os.Root
	temporary bool
}

func openFolder(dir string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	return &folder{dir: dir, root: root}, err
}

// newFolder makes a temporary folder that holds files. Its path is real, since servers compare paths as text.
func newFolder(files map[string]string) (*folder, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, "agentchat-test-")
	if err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	f.temporary = true
	for name, content := range files {
		err := f.write(name, content)
		if err != nil {
			return nil, errors.Join(err, f.close())
		}
	}
	return f, nil
}

func (f *folder) write(name, content string) error {
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return f.root.WriteFile(name, []byte(content), 0o644)
}

// read is file() of expressions. It gives nil for a file that is not there.
func (f *folder) read(name string) (any, error) {
	info, err := f.root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, fmt.Errorf("%s is not a plain file", name)
	case info.Size() > maxRead:
		return nil, fmt.Errorf("%s is over the limit of %d MiB", name, maxRead>>20)
	}
	file, err := f.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxRead))
	return string(content), err
}

// changed returns the sorted paths of the files that were added, altered or removed since the folder held files.
func (f *folder) changed(files map[string]string) ([]string, error) {
	paths := []string{}
	for name, before := range files {
		now, err := f.read(name)
		if err != nil || now != before {
			paths = append(paths, name)
		}
	}
	entries := 0
	err := fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		entries++
		if entries > maxEntries {
			return fmt.Errorf("the folder is over the limit of %d entries", maxEntries)
		}
		if _, given := files[name]; !given && !entry.IsDir() {
			paths = append(paths, name)
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

// close removes a temporary folder, even if a server has left read-only folders in it.
func (f *folder) close() error {
	if !f.temporary {
		return f.root.Close()
	}
	_ = fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = f.root.Chmod(name, 0o700) // if this matters, the removal fails and says so
		}
		return nil
	})
	return errors.Join(f.root.Close(), os.RemoveAll(f.dir))
}

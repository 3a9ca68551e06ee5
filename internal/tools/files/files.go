// Package files serves one folder as tools, resources and a prompt. Every file is opened through
// an os.Root, so no path or link leads out of it, even one that is swapped in mid-call.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

// A Workspace is the folder. It is safe for concurrent use.
type Workspace struct {
	root    *os.Root
	given   string // its absolute path as the user spelled it
	real    string // and with links followed
	options Options
}

// Options say what a Workspace keeps from its clients.
type Options struct {
	ReadOnly bool
	Keys     redact.Fingerprints // hidden in whatever is read
	Paths    sensitive.Paths     // searches skip the secret ones
}

// Open opens the folder dir, until Close.
func Open(dir string, options Options) (*Workspace, error) {
	w, err := openFolder(dir)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot serve the root: %w", err),
			"give --root a folder that exists; in a host's config file, write its full path")
	}
	w.options = options
	return w, nil
}

func openFolder(dir string) (*Workspace, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	given, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return nil, err
	}
	return &Workspace{root: root, given: given, real: resolved}, nil
}

// Close lets go of the folder.
func (w *Workspace) Close() error { return w.root.Close() }

// Tools returns the file tools.
func (w *Workspace) Tools() []*tools.Tool {
	reads := tools.Hints{ReadOnly: true}
	list := []*tools.Tool{
		tools.Define("read_file", "Read a file, or some of its lines. A long one says how to go on.",
			reads, w.readTool),
		define("list_directory", "List a folder. Folders end in /. Leaves out .git and node_modules.",
			reads, w.listDirectory),
		define("search_files",
			"Find files by name with a glob. Leaves out .git and node_modules unless the glob names them.",
			reads, w.searchFiles),
		define("get_file_info", "Get the type, size, times and mode of a file or folder.",
			reads, w.fileInfo),
		tools.Define("grep_files",
			"Find lines in files, as path:line:text. Skips binary files, .git, node_modules and what git ignores.",
			reads, w.grepFiles),
	}
	if !w.options.ReadOnly {
		list = append(list, define("write_file", "Create a text file, with its folders, or replace all of one.",
			tools.Hints{Destructive: true}, w.writeFile))
		list = append(list, define("edit_file",
			"Replace text in a file. Fails unless old occurs exactly once, or all is set.",
			tools.Hints{Destructive: true}, w.editFile))
	}
	return list
}

// define makes a tool of a function that returns data or an error.
func define[A, R any](
	name, description string, hints tools.Hints, run func(context.Context, A) (R, error),
) *tools.Tool {
	return tools.Define(name, description, hints, func(ctx context.Context, args A) tools.Result {
		result, err := run(ctx, args)
		if err != nil {
			return tools.Failf("%v", err)
		}
		return tools.Data(result)
	})
}

// locate turns a client's path into one relative to the root, with forward slashes.
func (w *Workspace) locate(path string) (string, error) {
	name := filepath.Clean(filepath.FromSlash(path))
	if filepath.IsAbs(name) {
		for _, root := range []string{w.real, w.given} {
			if inside, err := filepath.Rel(root, name); err == nil && filepath.IsLocal(inside) {
				return filepath.ToSlash(inside), nil
			}
		}
	}
	if !filepath.IsLocal(name) {
		return "", outside(path)
	}
	return filepath.ToSlash(name), nil
}

// follow returns the name of what a link at name points to, if that is inside the root. os.Root
// alone would refuse every absolute link, and a rename would replace the link and not its target.
func (w *Workspace) follow(name string) string {
	info, err := w.root.Lstat(name)
	if err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return name
	}
	return w.resolve(name)
}

// resolve returns name with every link in it followed, if that stays inside the root.
func (w *Workspace) resolve(name string) string {
	target, err := filepath.EvalSymlinks(filepath.Join(w.real, name))
	if err != nil {
		return name
	}
	inside, err := w.locate(target)
	if err != nil {
		return name
	}
	return inside
}

// open opens a regular file or a folder, and never waits on anything else.
func (w *Workspace) open(name string) (*os.File, fs.FileInfo, error) {
	target := w.follow(name)
	info, err := w.root.Stat(target) // first, because merely opening a device can set it going
	if err := checkStat(name, info, err); err != nil {
		return nil, nil, err
	}
	file, err := w.root.OpenFile(target, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, explain(name, err)
	}
	info, err = file.Stat()
	if err := checkStat(name, info, err); err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// checkStat takes the result of a Stat of name, and returns an error unless it is a regular file or a folder.
func checkStat(name string, info fs.FileInfo, err error) error {
	if err != nil {
		return explain(name, err)
	}
	if info.Mode()&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return fmt.Errorf("%q is a device, pipe or socket; only regular files and folders are served", name)
	}
	return nil
}

func outside(path string) error {
	return fmt.Errorf(`%q leads outside the root; give a path relative to the root, which is "."`, path)
}

// explain words a failure on name so that a model can act on it.
func explain(name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%q %w; look for it with search_files or list_directory", name, offer.ErrNotFound)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%q: permission denied; ask the user to change its permissions", name)
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%q goes through something that is not a folder; check it with list_directory", name)
	case strings.Contains(err.Error(), "path escapes"): // os does not export this error
		return outside(name)
	}
	return fmt.Errorf("%q: %w", name, err)
}

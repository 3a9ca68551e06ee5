package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

// maxArranged is how many entries a folder that is moved, copied or deleted may have.
const maxArranged = 100_000

// ArrangingTools returns plain tools for what a strong model would do in the shell, and a small one does not think of.
func (w *Workspace) ArrangingTools() []*tools.Tool {
	return []*tools.Tool{
		define("append_file", "Add lines to the end of a file.", tools.Hints{}, w.appendFile),
		define("move_file", "Move or rename a file or folder.", tools.Hints{}, w.moveFile),
		define("copy_file", "Copy a file or folder.", tools.Hints{}, w.copyFile),
		define("delete_file", "Delete a file or folder.", tools.Hints{Destructive: true}, w.deleteFile),
		define("create_directory", "Make an empty folder.", tools.Hints{}, w.createDirectory),
	}
}

type (
	pathArgs struct {
		Path string `json:"path"`
	}
	appendArgs struct {
		Path string `json:"path"`
		Text string `json:"text"`
	}
	transferArgs struct {
		Source      string `json:"source"`
		Destination string `json:"destination" jsonschema:"The new path"`
	}
)

func (w *Workspace) appendFile(ctx context.Context, args appendArgs) (writeResult, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return writeResult{}, err
	}
	data, err := w.readWhole(name)
	if err != nil {
		return writeResult{}, err
	}
	form, _ := formOf(data, "") // it fails only for an encoding that is named
	text, isDecoded := form.decode(data)
	if !isDecoded {
		return writeResult{}, fmt.Errorf("%q is not UTF-8 text; use edit_file with its encoding", name)
	}
	added := strings.TrimSuffix(withLF(args.Text), "\n") + "\n"
	if text != "" && !strings.HasSuffix(text, "\n") {
		added = "\n" + strings.TrimPrefix(added, "\n")
	}
	if strings.Contains(text, "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return w.writeFile(ctx, writeArgs{Path: name, Content: text + added})
}

func (w *Workspace) createDirectory(_ context.Context, args pathArgs) (pathArgs, error) {
	name, err := w.locate(args.Path)
	if err != nil {
		return args, err
	}
	if err := w.root.MkdirAll(name, 0o777); err != nil {
		return args, explain(name, err)
	}
	return pathArgs{name + "/"}, nil
}

func (w *Workspace) deleteFile(ctx context.Context, args pathArgs) (pathArgs, error) {
	name, err := w.locate(args.Path)
	if err == nil {
		err = w.checkArrangeable(ctx, name, name)
	}
	if err != nil {
		return args, err
	}
	if err := w.root.RemoveAll(name); err != nil {
		return args, explain(name, err)
	}
	return pathArgs{name}, nil
}

func (w *Workspace) moveFile(ctx context.Context, args transferArgs) (transferArgs, error) {
	return w.transfer(ctx, args, w.root.Rename)
}

func (w *Workspace) copyFile(ctx context.Context, args transferArgs) (transferArgs, error) {
	return w.transfer(ctx, args, func(source, destination string) error {
		return w.each(ctx, source, func(name string, info fs.FileInfo) error {
			return w.copyEntry(name, destination+strings.TrimPrefix(name, source), info)
		})
	})
}

// transfer replaces nothing. A destination that is a folder, or ends in a slash, takes the source under its own name.
func (w *Workspace) transfer(
	ctx context.Context, args transferArgs, work func(source, destination string) error,
) (transferArgs, error) {
	source, err := w.locate(args.Source)
	if err != nil {
		return args, err
	}
	destination, err := w.locate(args.Destination)
	if err != nil {
		return args, err
	}
	there, err := w.root.Stat(destination)
	from, _ := w.root.Lstat(source) // checkArrangeable reports it
	isFile := from != nil && !from.IsDir()
	if err == nil && there.IsDir() || isFile && strings.HasSuffix(filepath.ToSlash(args.Destination), "/") {
		destination = path.Join(destination, path.Base(source))
	}
	if err := w.checkArrangeable(ctx, source, destination); err != nil {
		return args, err
	}
	if _, err := w.root.Lstat(destination); err == nil {
		return args, fmt.Errorf("%q exists already, so nothing was changed; choose another destination", destination)
	}
	if strings.HasPrefix(w.resolve(path.Dir(destination))+"/", w.resolve(source)+"/") {
		return args, fmt.Errorf("%q cannot go inside itself; choose another destination", source)
	}
	if err := w.root.MkdirAll(path.Dir(destination), 0o777); err != nil {
		return args, explain(destination, err)
	}
	if err := work(source, destination); err != nil {
		return args, explain(source, err)
	}
	return transferArgs{source, destination}, nil
}

// checkArrangeable keeps a folder's name from hiding a sensitive file from the guard, which judges the paths of a call.
func (w *Workspace) checkArrangeable(ctx context.Context, source, destination string) error {
	if source == "." {
		return errors.New("that is the root itself; name a file or a folder in it")
	}
	paths := w.options.Paths
	isSensitive := func(name string) bool {
		full := sensitive.Resolve(filepath.Join(w.real, path.Dir(name))) + "/" + path.Base(name)
		return paths.IsSecret(full) || paths.Grants(full) && !paths.Grants(w.real)
	}
	count := 0
	return w.each(ctx, source, func(name string, _ fs.FileInfo) error {
		count++
		switch {
		case count > maxArranged:
			return fmt.Errorf("%q has over %d entries; use run_command", source, maxArranged)
		case name != source && (isSensitive(name) || isSensitive(destination+strings.TrimPrefix(name, source))):
			return fmt.Errorf("%q holds secrets or settings, so name it by itself, or use run_command", name)
		}
		return nil
	})
}

// each visits name and all that is below it. It follows no link.
func (w *Workspace) each(ctx context.Context, name string, visit func(string, fs.FileInfo) error) error {
	info, err := w.root.Lstat(name)
	if err != nil {
		return explain(name, err)
	}
	if err := errors.Join(ctx.Err(), visit(name, info)); err != nil || !info.IsDir() {
		return err
	}
	entries, err := w.entries(name)
	for _, entry := range entries {
		if err := w.each(ctx, path.Join(name, entry.Name()), visit); err != nil {
			return err
		}
	}
	return err
}

func (w *Workspace) copyEntry(source, destination string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return w.root.Mkdir(destination, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := w.root.Readlink(source)
		if err != nil {
			return err
		}
		return w.root.Symlink(target, destination)
	}
	from, _, err := w.open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := w.root.OpenFile(destination, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentchat/internal/base/store"
)

const maxListed = 50 // of a skill's other files

// A folder is the Source of a skill on the disk.
type folder string

func (f folder) Instructions(ctx context.Context) (string, error) {
	text, err := f.File(ctx, mainFile)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return "", err
	}
	text = fmt.Sprintf("%s\n\nThe skill's folder: %s", strings.TrimSpace(text), dir)
	if others := otherFiles(dir); len(others) > 0 {
		text += fmt.Sprintf("\nFiles that %s can read: %s", ToolName, strings.Join(others, ", "))
	}
	return text, nil
}

func (f folder) File(_ context.Context, name string) (string, error) {
	dir, err := filepath.EvalSymlinks(string(f))
	if err != nil {
		return "", err
	}
	path, err := locate(dir, name)
	if err != nil {
		return "", err
	}
	return store.ReadDocument(path)
}

// locate returns the path of file with its links followed, provided that it is inside dir.
func locate(dir, file string) (string, error) {
	outside := fmt.Errorf("%s is outside the skill; give a path relative to its folder", file)
	if !filepath.IsLocal(file) {
		return "", outside
	}
	path, err := filepath.EvalSymlinks(filepath.Join(dir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the skill has no file %s; without a file, %s lists them", file, ToolName)
	}
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", outside
	}
	return path, nil
}

func otherFiles(dir string) (names []string) {
	// A folder that cannot be read only shortens the list.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == "." || name == mainFile:
		case len(names) == maxListed:
			names = append(names, "and more")
			return fs.SkipAll
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular() && entry.Name()[0] != '.':
			names = append(names, name)
		}
		return nil
	})
	return names
}

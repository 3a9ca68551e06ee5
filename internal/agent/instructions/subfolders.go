package instructions

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/guard/sensitive"
)

// dependencyFolders hold what strangers wrote, which trust in a project does not cover.
var dependencyFolders = []string{".git", ".venv", "node_modules", "site-packages", "vendor"}

// Below returns the files of instructions in the folders between the working folder and path, the outermost first.
// path may be a folder itself, and need not exist.
func (p Project) Below(path string) (files []string) {
	folder := p.Folders[len(p.Folders)-1]
	if strings.HasPrefix(filepath.ToSlash(path), "//") && !isInside(folder, path) {
		return nil // on Windows, even a look would reach the network
	}
	inside, err := filepath.Rel(folder, sensitive.Resolve(path))
	if err != nil || !filepath.IsLocal(inside) || inside == "." {
		return nil
	}
	for name := range strings.SplitSeq(inside, string(filepath.Separator)) {
		folder = filepath.Join(folder, name)
		if !exists(folder) || isOthers(folder) {
			break
		}
		if file := fileIn(folder); file != "" {
			files = append(files, file)
		}
	}
	return files
}

// isOthers reports whether a subfolder is a dependency or another repository.
func isOthers(folder string) bool {
	return slices.Contains(dependencyFolders, filepath.Base(folder)) || exists(filepath.Join(folder, ".git"))
}

// WithSubfolders adds the first few files of the subfolders to Files. It searches the disk, so it is not for start-up.
func (p Project) WithSubfolders() Project {
	const mostFiles, mostEntries = 10, 200_000
	top := p.Folders[len(p.Folders)-1]
	var found []string
	entries := 0
	// A folder that cannot be read only shortens the list.
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case len(found) == mostFiles || entries > mostEntries:
			return fs.SkipAll
		case err != nil || path == top || !entry.IsDir():
			return nil
		case isOthers(path):
			return fs.SkipDir
		}
		if file := fileIn(path); file != "" {
			found = append(found, file)
		}
		return nil
	})
	p.Files = slices.Concat(p.Files, found)
	return p
}

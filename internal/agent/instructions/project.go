// Package instructions finds and reads the standing instructions of the user and of a repository.
package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// FileName is the usual name of a file of instructions.
const FileName = "AGENTS.md"

// A Project is what a working folder's repository has for a model. Nothing of it has been read.
type Project struct {
	Folders      []string // from the repository's root down to the working folder; outside one, just the latter
	Files        []string // of instructions, in the same order
	SkillFolders []string // likewise
}

// FindProject looks around dir, a path without links. It leaves out the paths in own, which are the user's.
func FindProject(dir string, own []string) Project {
	p := Project{Folders: foldersFromRoot(dir)}
	for _, folder := range p.Folders {
		if path := fileIn(folder); isForeign(path, own) {
			p.Files = append(p.Files, path)
		}
		for _, parent := range []string{".claude", ".agents"} {
			path := filepath.Join(folder, parent, "skills")
			if isForeign(path, own) {
				p.SkillFolders = append(p.SkillFolders, path)
			}
		}
	}
	return p
}

// fileIn returns the path of a folder's instructions, or "".
func fileIn(folder string) string {
	for _, name := range []string{FileName, "CLAUDE.md"} {
		if path := filepath.Join(folder, name); exists(path) {
			return path
		}
	}
	return ""
}

func isInside(folder, path string) bool {
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

func foldersFromRoot(dir string) []string {
	folders := []string{dir}
	for !exists(filepath.Join(folders[0], ".git")) {
		parent := filepath.Dir(folders[0])
		if parent == folders[0] {
			return []string{dir}
		}
		folders = slices.Insert(folders, 0, parent)
	}
	return folders
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isForeign reports whether there is something at path that is none of own.
func isForeign(path string, own []string) bool {
	info, err := os.Lstat(path)
	return err == nil && !slices.ContainsFunc(own, func(other string) bool {
		otherInfo, err := os.Lstat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}

// Names returns the files and the folders of skills, relative to the working folder.
func (p Project) Names() (names []string) {
	for _, path := range slices.Concat(p.Files, p.SkillFolders) {
		name, _ := filepath.Rel(p.Folders[len(p.Folders)-1], path) // both are under the root
		names = append(names, name)
	}
	return names
}

// Check refuses a path that a link leads out of the repository.
func (p Project) Check(path string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("%s cannot be followed: %w", path, err)
	}
	if !isInside(p.Folders[0], target) {
		return fmt.Errorf("%s is a link that leads outside %s", path, p.Folders[0])
	}
	return nil
}

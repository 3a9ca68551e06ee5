package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

// ToolName is what the model calls to load a skill.
const ToolName = "use_skill"

const maxListed = 50 // of a skill's other files

type arguments struct {
	Name string `json:"name" jsonschema:"The skill's name"`
	File string `json:"file,omitempty" jsonschema:"A file that the skill mentions, relative to its folder"`
}

// Tool returns use_skill.
func (s Set) Tool() *tools.Tool {
	const description = "Load a skill's instructions, or one of its files."
	use := func(_ context.Context, args arguments) tools.Result {
		skill, found := s.Get(args.Name)
		if !found {
			return tools.Failf("there is no skill %q.%s", args.Name, s.Prompt(0))
		}
		text, err := skill.Read(args.File)
		if err != nil {
			return tools.Failf("%v", err)
		}
		return tools.Result{Text: text}
	}
	return tools.Define(ToolName, description, tools.Hints{ReadOnly: true}, use)
}

// Read returns one of the skill's files or, for "", its instructions with the names of its other files.
func (s Skill) Read(file string) (string, error) {
	dir, err := filepath.EvalSymlinks(s.Dir)
	if err != nil {
		return "", err
	}
	path, err := s.locate(dir, cmp.Or(file, mainFile))
	if err != nil {
		return "", err
	}
	text, err := store.ReadDocument(path)
	if err != nil || file != "" {
		return text, err
	}
	text = fmt.Sprintf("%s\n\nThe skill's folder: %s", strings.TrimSpace(text), dir)
	if others := otherFiles(dir); len(others) > 0 {
		text += fmt.Sprintf("\nFiles that %s can read: %s", ToolName, strings.Join(others, ", "))
	}
	return text, nil
}

// locate returns the path of file with its links followed, provided that it is inside dir.
func (s Skill) locate(dir, file string) (string, error) {
	outside := fmt.Errorf("%s is outside the skill %s; give a path relative to its folder", file, s.Name)
	if !filepath.IsLocal(file) {
		return "", outside
	}
	path, err := filepath.EvalSymlinks(filepath.Join(dir, file))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the skill %s has no file %s; without a file, %s lists them", s.Name, file, ToolName)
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

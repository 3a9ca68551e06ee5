package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard/sensitive"
)

const (
	maxFile    = 32 << 10 // bytes
	maxTotal   = 64 << 10 // bytes of the files that are read together, and again of their imports
	maxDepth   = 5        // of imports
	maxImports = 100
)

// A File is instructions as the model is given them.
type File struct {
	Path string // without links
	Text string // under a line that says where it is from
}

// A Reader reads files of instructions, with what they import.
type Reader struct {
	Own      string              // the user's file, in the config folder
	Project  Project             // empty unless it is trusted
	IsSecret func(string) bool   // of an absolute path
	Redact   func(string) string // sees each text before it is cut
}

// A source is a file that is yet to be read.
type source struct {
	path     string
	heading  string
	importer string
	depth    int
}

// Read returns the user's own file, if there is one, and the project's. What is cut or left out gives a problem.
func (r Reader) Read() (files []File, problems []error) {
	paths := r.Project.Files
	if exists(r.Own) {
		paths = slices.Concat([]string{r.Own}, paths)
	}
	var sources []source
	for _, path := range paths {
		sources = append(sources, source{path: path, heading: fmt.Sprintf("Follow these instructions, from %q:", path)})
	}
	return r.read(sources, nil)
}

// ReadSubfolder is Read for a subfolder's file. It leaves out the files in known, which the model has.
func (r Reader) ReadSubfolder(path string, known []string) (files []File, problems []error) {
	heading := fmt.Sprintf("For the files in its folder, follow these instructions, from %q:", path)
	return r.read([]source{{path: path, heading: heading}}, known)
}

// read goes breadth first, so that the limits fall on the remotest imports. Reading each file once ends a cycle.
func (r Reader) read(queue []source, known []string) (files []File, problems []error) {
	done := slices.Clone(known)
	room := map[bool]int{false: maxTotal, true: maxTotal} // by whether a file is imported
	imported := 0
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		target := sensitive.Resolve(next.path)
		if slices.Contains(done, target) {
			continue
		}
		done = append(done, target)
		isImport := next.depth > 0
		if isImport {
			imported++
		}
		if imported > maxImports {
			err := fmt.Errorf("imports from %s on are left out: the limit is %d files", next.path, maxImports)
			return files, append(problems, err)
		}
		text, err := r.text(next, target)
		if err != nil {
			problems = append(problems, next.leftOut(err))
			continue
		}
		kept := textutil.Clip(text, min(maxFile, room[isImport]))
		if len(kept) < len(text) {
			err = fmt.Errorf("%s is too long: the model gets %d of its %d bytes", next.path, len(kept), len(text))
			problems = append(problems, fault.WithHint(err, "shorten it, or move parts of it into skills"))
		}
		if kept == "" {
			continue
		}
		room[isImport] -= len(kept)
		files = append(files, File{Path: target, Text: next.heading + "\n" + kept})
		queue = append(queue, r.importsOf(next, target, kept)...)
	}
	return files, problems
}

func (s source) leftOut(err error) error {
	if s.depth > 0 {
		return fmt.Errorf("an import of %s is left out: %w", s.importer, err)
	}
	return fmt.Errorf("instructions are left out: %w", err)
}

func (r Reader) importsOf(from source, target, text string) (sources []source) {
	if from.depth > 0 && !isProse(target) && filepath.Ext(target) != "" {
		return nil // in code or data, an @ means something else
	}
	dir := filepath.Dir(target)
	if from.path == r.Own { // which may be a link to anywhere
		dir = filepath.Dir(r.Own)
	}
	for _, path := range imports(text, dir) {
		heading := fmt.Sprintf("%q, which %q imports:", path, from.path)
		sources = append(sources, source{path: path, heading: heading, importer: from.path, depth: from.depth + 1})
	}
	return sources
}

func (r Reader) text(from source, target string) (string, error) {
	if from.depth > maxDepth {
		return "", fmt.Errorf("%s is more than %d imports deep", from.path, maxDepth)
	}
	if err := r.check(from, target); err != nil {
		return "", err
	}
	text, err := store.ReadDocument(from.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no file %s", from.path)
	}
	return r.Redact(strings.TrimSpace(text)), err
}

// check refuses what must not reach the model. target is where the links of the path lead.
func (r Reader) check(from source, target string) error {
	if from.depth == 0 && from.path == r.Own {
		return nil
	}
	if from.depth == 0 {
		if err := r.Project.Check(from.path); err != nil {
			return err
		}
	}
	inConfig := isInside(sensitive.Resolve(filepath.Dir(r.Own)), target)
	inProject := len(r.Project.Folders) > 0 && isInside(r.Project.Folders[0], target)
	if !inConfig && !inProject {
		return fmt.Errorf("%s leads outside the trusted folder and the config folder", from.path)
	}
	isSecret := r.IsSecret
	if inConfig && isProse(target) { // all else there is agentchat's own data
		isSecret = sensitive.New().IsSecret
	}
	inGit := slices.Contains(strings.Split(filepath.ToSlash(target), "/"), ".git")
	if inGit || isSecret(target) {
		return fmt.Errorf("%s may hold secrets", from.path)
	}
	return nil
}

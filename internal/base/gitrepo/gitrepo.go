// Package gitrepo looks at a git repository. It changes nothing there, and runs nothing that the repository configures.
package gitrepo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/store"
)

// A Repository is a work tree.
type Repository struct {
	Top    string
	gitDir string
}

// Find returns the repository that holds dir, which is absolute.
func Find(dir string) (_ Repository, found bool) {
	for {
		dotGit := filepath.Join(dir, ".git")
		if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
			return Repository{Top: dir, gitDir: dotGit}, true
		}
		if linked, isLinked := strings.CutPrefix(readLine(dotGit), "gitdir: "); isLinked {
			return Repository{Top: dir, gitDir: from(dir, linked)}, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return Repository{}, false
		}
		dir = parent
	}
}

// Branch returns the name of the branch that is checked out, or "".
func (r Repository) Branch() string {
	name, isBranch := strings.CutPrefix(readLine(filepath.Join(r.gitDir, "HEAD")), "ref: refs/heads/")
	if !isBranch || name == ".invalid" { // the latter stands in where refs are kept in a reftable
		return ""
	}
	return name
}

// IsClean reports whether nothing is changed or untracked, submodules aside. It needs git.
func (r Repository) IsClean(ctx context.Context) (bool, error) {
	keys, err := r.git(ctx, "config", "--list", "--name-only", "-z")
	if err != nil {
		return false, err
	}
	var args []string
	for key := range strings.SplitSeq(keys, "\x00") {
		if !strings.HasPrefix(key, "filter.") { // git passes a file through its filter to compare it
			continue
		}
		if strings.Contains(key, "=") {
			return false, errors.New("a filter cannot be turned off")
		}
		args = append(args, "-c", key+"=")
	}
	args = append(args, "status", "--porcelain", "--no-branch", "--no-renames",
		"--untracked-files=normal", "--ignore-submodules=all")
	changes, err := r.git(ctx, args...)
	return err == nil && changes == "", err
}

// ExcludeFiles returns the files whose patterns hold for the whole tree, the weakest first. They may not exist.
func (r Repository) ExcludeFiles(ctx context.Context) []string {
	global, err := r.git(ctx, "config", "--path", "core.excludesFile")
	if err != nil {
		global = store.ExpandHome("~/.config/git/ignore")
		if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
			global = filepath.Join(dir, "git", "ignore")
		}
	}
	common := from(r.gitDir, readLine(filepath.Join(r.gitDir, "commondir")))
	return []string{from(r.Top, strings.TrimSpace(global)), filepath.Join(common, "info", "exclude")}
}

func (r Repository) git(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	inert := []string{"--no-optional-locks", "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(inert, args)...)
	cmd.Dir = r.Top
	// A partial clone would fetch what it lacks. GIT_CONFIG would hide filters from `git config` alone.
	hidesFilters := func(entry string) bool { return strings.HasPrefix(entry, "GIT_CONFIG=") }
	cmd.Env = slices.DeleteFunc(os.Environ(), hidesFilters)
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	cmd.WaitDelay = 100 * time.Millisecond
	out, err := cmd.Output()
	return string(out), err
}

// readLine returns "" for a file that cannot be read.
func readLine(path string) string {
	text, _ := store.ReadDocument(path)
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

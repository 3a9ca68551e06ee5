package gitrepo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestLookingRunsAndChangesNothing(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	t.Chdir(dir)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) { must(exec.CommandContext(t.Context(), "git", args...).Run()) }
	must(os.WriteFile(".gitattributes", []byte("* filter=own\n"), 0o600))
	git("init", "-b", "heron")
	git("add", ".")
	git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "first")
	for _, key := range []string{"core.fsmonitor", "filter.own.clean", "filter.own.process"} {
		git("config", key, "echo >.git/ran")
	}
	git("config", "filter.own.required", "true")
	must(os.Chtimes(".gitattributes", time.Time{}, time.Now().Add(-time.Hour))) // so that git compares its text
	index, _ := os.ReadFile(".git/index")

	repository, _ := Find(filepath.Join(dir, "below"))
	if isClean, err := repository.IsClean(t.Context()); !isClean || repository.Branch() != "heron" {
		t.Errorf("clean: %v (%v), on %q", isClean, err, repository.Branch())
	}
	must(os.WriteFile("new", nil, 0o600))
	if isClean, err := repository.IsClean(t.Context()); isClean || err != nil {
		t.Errorf("with a new file, clean: %v (%v)", isClean, err)
	}
	if _, err := os.Stat(".git/ran"); err == nil {
		t.Error("the repository's command ran")
	}
	if after, _ := os.ReadFile(".git/index"); string(after) != string(index) {
		t.Error("the index changed")
	}
	t.Setenv("PATH", "")
	if _, err := repository.IsClean(t.Context()); err == nil || repository.Branch() != "heron" {
		t.Errorf("without git: %v, on %q", err, repository.Branch())
	}
}

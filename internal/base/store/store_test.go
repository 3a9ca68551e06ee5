package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"agentchat/internal/base/fault"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantPrivate(t *testing.T, path string) {
	t.Helper()
	for _, path := range []string{path, filepath.Dir(path)} {
		info, err := os.Stat(path)
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestReadText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	for name, saved := range map[string]string{"plain": "a中", "BOM": "\ufeffa中", "UTF-16LE": "\xff\xfea\x00\x2d\x4e", "UTF-16BE": "\xfe\xff\x00a\x4e\x2d"} {
		must(t, Write(path, []byte(saved)))
		if got, err := ReadText(path); string(got) != "a中" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	must(t, Write(path, nil), os.Truncate(path, maxTextFile+1))
	if _, err := ReadText(path); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("a file over the limit gave %v", err)
	}
}

func TestWriteKeepsALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, Write(target, []byte("old")))
	_ = os.Symlink(target, link)
	if _, err := os.Readlink(link); err != nil { // wine reports success and makes none
		t.Skip(err)
	}
	must(t, Write(link, []byte("new")))
	if got, err := os.ReadFile(target); string(got) != "new" {
		t.Errorf("the target holds %q, %v", got, err)
	}
}

func TestUpdatesAtOnceAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "count")
	var group sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		group.Go(func() { errs[i] = Update(path, 1, func(n *int) { *n++ }) })
	}
	group.Wait()
	must(t, errs...)
	if n, err := Load[int](path, 1); n != len(errs) {
		t.Errorf("got %d, %v", n, err)
	}
	wantPrivate(t, path)
}

func TestAFileThatCannotBeReadIsNotOverwritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "count")
	for saved, want := range map[string]string{`{"version":2,"data":"new"}`: "upgrade", `{"version":1,"da`: "damaged", `{"version":1,"data":"x"}`: "damaged"} {
		must(t, Write(path, []byte(saved)))
		err := Update(path, 1, func(n *int) { *n++ })
		if after, _ := os.ReadFile(path); !fault.IsUsage(err) || !strings.Contains(fault.Explain(err), want) || string(after) != saved {
			t.Errorf("%s gave %v and became %s", saved, err, after)
		}
	}
}

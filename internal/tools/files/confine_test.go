//go:build unix

package files

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func TestNothingOutsideTheRootIsReached(t *testing.T) {
	r := setUp(t, "../root-private/key", "secret", "src/a", "")
	must(t, os.Symlink(r.path("../root-private"), r.path("absolute")))
	must(t, os.Symlink("../root-private", r.path("relative")))
	must(t, os.Symlink("../root-private/key", r.path("key")))
	must(t, os.Symlink("../root-private/new", r.path("dangling")))
	must(t, os.Symlink("../root-private/key", r.path("package.json")))
	for _, path := range []string{
		"../root-private/key", "src/../../root-private/key", r.path("../root-private/key"), r.given + "/../root-private/key",
		"absolute/key", "relative/key", "relative/new/file", "key", "dangling",
	} {
		for _, tool := range []string{"read_file", "get_file_info", "list_directory"} {
			r.fails(tool, args{"path": path}, "outside the root")
		}
		r.fails("write_file", args{"path": path, "content": "x"}, "outside the root")
		r.fails("search_files", args{"pattern": path + "/*"}, "outside the root")
		_, resourceErr := r.content(path)
		_, promptErr := r.review(map[string]string{"filepath": path})
		if resourceErr == nil || promptErr == nil || r.stamp(path) != "" {
			t.Errorf("%s is reached", path)
		}
	}
	if got := append(r.complete("relative/"), r.complete("../")...); len(got) > 0 {
		t.Error(got)
	}
	if got, _ := r.dependencies(); !strings.Contains(string(got.Data), "outside the root") {
		t.Error(string(got.Data))
	}
	r.gives("search_files", args{"pattern": "*/key"}, "paths", "[]")
	r.holds("../root-private/key", "secret")
	if left, _ := os.ReadDir(r.path("../root-private")); len(left) != 1 {
		t.Error(left)
	}
}

func TestLinksInsideTheRootWork(t *testing.T) {
	r := setUp(t, "src/a", "old")
	must(t, os.Symlink(r.path("src/a"), r.path("link")))
	must(t, os.Symlink("..", r.path("src/loop")))
	r.reads("link", "old")
	r.gives("write_file", args{"path": "link", "content": "new"}, "created", "false")
	r.gives("get_file_info", args{"path": "link"}, "target", "src/a")
	r.holds("src/a", "new")
	r.gives("list_directory", args{"recursive": true}, "paths", `["link","src/","src/a","src/loop"]`)
}

func TestARootGivenByALinkTakesBothSpellings(t *testing.T) {
	r := setUp(t, "a", "text")
	alias := filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(r.given, alias))
	w, err := Open(alias, Options{ReadOnly: true})
	must(t, err)
	defer w.Close()
	for _, dir := range []string{alias, r.real} {
		rig{t, w}.reads(dir+"/a", "text")
	}
}

func TestPipesAreRefused(t *testing.T) {
	r := setUp(t)
	must(t, syscall.Mkfifo(r.path("pipe"), 0o600))
	for _, tool := range []string{"read_file", "list_directory", "get_file_info"} {
		r.fails(tool, args{"path": "pipe"}, "only regular files")
	}
	r.fails("write_file", args{"path": "pipe", "content": "x"}, "only regular files")
	r.fails("read_file", args{"path": "pipe/below"}, "not a folder")
}

func TestAWriteKeepsTheMode(t *testing.T) {
	r := setUp(t, "run.sh", "old", "locked", "old")
	must(t, os.Chmod(r.path("run.sh"), 0o775))
	must(t, os.Chmod(r.path("locked"), 0o444))
	r.gives("write_file", args{"path": "run.sh", "content": "new"}, "size", "3")
	r.gives("get_file_info", args{"path": "run.sh"}, "mode", "0775")
	r.fails("write_file", args{"path": "locked", "content": "new"}, "read-only")
	r.holds("locked", "old")
}

func TestAReaderNeverSeesHalfAWrite(t *testing.T) {
	const size = 200_000
	r := setUp(t, "f", strings.Repeat("a", size))
	var writers sync.WaitGroup
	defer writers.Wait()
	for _, letter := range []string{"b", "c"} {
		writers.Go(func() {
			for range 10 {
				if _, err := r.writeFile(t.Context(), writeArgs{Path: "f", Content: strings.Repeat(letter, size)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 200 {
		if got, err := r.ReadText("f"); len(got) != size || strings.Count(got, got[:1]) != size {
			t.Fatal(len(got), err)
		}
	}
}

package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWatcher(t *testing.T) {
	t.Chdir(t.TempDir())
	size := 0
	write := func(paths ...string) {
		size++
		for _, path := range paths {
			_ = os.MkdirAll(filepath.Dir(path), 0o700)
			if err := os.WriteFile(path, []byte(strings.Repeat("x", size)), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	write("a.py")
	w, err := New([]string{"."}, func(info fs.FileInfo) bool { return info.Name() == "ours" })
	if err != nil {
		t.Fatal(err)
	}
	expect := func(want string) {
		t.Helper()
		if got, err := w.Wait(t.Context()); err != nil || !slices.Equal(got, []string{want}) {
			t.Fatalf("got %v, %v; want %s", got, err, want)
		}
	}
	write("new", ".git/index", "__pycache__/a", "a.py~", "ours")
	if err := os.Rename("new", "a.py"); err != nil {
		t.Fatal(err)
	}
	expect("a.py")

	for range outputAfter - 1 {
		write("state.db")
		w.Ran()
		expect("state.db")
	}
	write("state.db")
	if got := w.Ran(); !slices.Equal(got, []string{"state.db"}) {
		t.Fatalf("the outputs are %v", got)
	}
	write("a.py")
	expect("a.py")
}

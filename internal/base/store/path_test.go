package store

import (
	"os"
	"testing"
)

func TestOnlyALeadingTildeIsTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for path, want := range map[string]string{"~": home, "~/a": home + "/a", "~ann": "~ann", "a/~/b": "a/~/b", "": ""} {
		if got := ExpandHome(path); got != want {
			t.Errorf("%q became %q, want %q", path, got, want)
		}
	}
}

func TestSameFileGoesByTheFileAndNotItsPath(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for paths, want := range map[[2]string]bool{{"a", "./a"}: true, {"a", "b"}: false, {"none", "none"}: false} {
		if got := SameFile(paths[0], paths[1]); got != want {
			t.Errorf("%q: got %v", paths, got)
		}
	}
}

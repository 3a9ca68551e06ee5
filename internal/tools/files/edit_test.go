package files

import (
	"strings"
	"testing"
)

func TestEditKeepsTheFilesForm(t *testing.T) {
	for _, c := range []struct{ before, old, new, after string }{
		{"a\nb\n", "b", "$1\nc", "a\n$1\nc\n"},
		{"\ufeffa\r\nb\r\nc", "a\nb", "x\ny", "\ufeffx\r\ny\r\nc"},
		{"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
		{"a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
	} {
		r := setUp(t, "f", c.before)
		r.gives("edit_file", args{"path": "f", "old": c.old, "new": c.new}, "replaced", "1")
		r.holds("f", c.after)
	}
}

func TestDoubtfulEditChangesNothing(t *testing.T) {
	r := setUp(t, "f", "aaa", "binary", "a\x00")
	for old, want := range map[string]string{"a": "3 times", "aa": "2 times", "b": "not found", "": "empty"} {
		r.fails("edit_file", args{"path": "f", "old": old, "new": "x"}, want)
	}
	r.fails("edit_file", args{"path": "binary", "old": "a", "new": "x"}, "not UTF-8")
	r.fails("edit_file", args{"path": "../f", "old": "a", "new": "x"}, "outside")
	r.holds("f", "aaa")
	r.gives("edit_file", args{"path": "f", "old": "a", "new": "x", "all": true}, "replaced", "3")
	r.holds("f", "xxx")
}

func TestGrep(t *testing.T) {
	r := setUp(t, ".gitignore", "\ufeff*.log\r\n# note\r\n/build/\r\n!keep.log\r\n", "sub/.gitignore", "local\n",
		"a.txt", "x\r\nhit\r\n", "keep.log", "hit", "sub/build/b", "hit", "sub/x.log", "hit", "sub/local", "hit",
		"build/b", "hit", ".git/c", "hit", "binary", "hit\n\x00", "many", strings.Repeat("row\n", maxMatches+1))
	for path, want := range map[string]string{
		".":     "a.txt:2:hit\nkeep.log:1:hit\nsub/build/b:1:hit",
		"sub":   "sub/build/b:1:hit",
		"build": "build/b:1:hit",
	} {
		if got := r.call("grep_files", args{"pattern": "^hit$", "path": path}).Text; got != want {
			t.Errorf("in %s: got %q, want %q", path, got, want)
		}
	}
	if got := r.call("grep_files", args{"pattern": "row"}).Text; !strings.Contains(got, "limit of 200 matches") {
		t.Errorf("no word of the limit in %s", got)
	}
	r.fails("grep_files", args{"pattern": "("}, "not a regular expression")
	r.fails("grep_files", args{"pattern": "x", "path": ".."}, "outside")
}

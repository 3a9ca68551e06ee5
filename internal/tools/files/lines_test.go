package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (r rig) says(name string, a args, want string) {
	r.Helper()
	if got := r.call(name, a).Text; got != want {
		r.Errorf("%s %v: got %q, want %q", name, a, got, want)
	}
}

func TestReadingByLine(t *testing.T) {
	r := setUp(t, "f", "\ufeffa\r\nb\r\nc", "empty", "", "gbk", "x\n\xcd\xcb\n", "wide", strings.Repeat("鹭", maxRead/2)+"\nz")
	r.says("read_file", args{"path": "f", "line": 1}, "a\r\nb\r\nc")
	r.says("read_file", args{"path": "f", "lines": 2}, "a\r\nb\r\n[lines 1-2 of 3; go on with line 3]")
	r.says("read_file", args{"path": "f", "line": 3}, "c\n[lines 3-3 of 3]")
	r.says("read_file", args{"path": "f", "offset": 3, "limit": 4}, "a\r\nb\n[7 of 10 bytes; go on with offset 7]")
	r.says("read_file", args{"path": "empty", "line": 1}, "")
	r.says("read_file", args{"path": "gbk", "line": 2, "encoding": "gbk"}, "退\n[lines 2-2 of 2]")
	r.says("read_file", args{"path": "wide", "line": 2}, "z\n[lines 2-2 of 2]")
	if got := r.call("read_file", args{"path": "wide", "line": 1}).Text; !strings.Contains(got, "鹭\n[line 1 is cut") {
		t.Error("no word of the cut")
	}
	r.fails("read_file", args{"path": "f", "line": 4}, "ends at line 3")
	r.fails("read_file", args{"path": "f", "line": 1, "offset": 1}, "or else")
	r.fails("read_file", args{"path": "gbk", "line": 1}, "not UTF-8")
}

func TestANotebookIsReadAndEditedAsCells(t *testing.T) {
	notebook := "{\"cells\": [\n{\"cell_type\": \"markdown\", \"source\": \"x\"},\n{\"cell_type\": \"code\", \"source\": [\n  %s\n ]," +
		`"outputs": [{"data": {"image/png": "AAAA", "text/plain": ["a < b"]}}]}], "n": 1.0}`
	before := fmt.Sprintf(notebook, `"say(\"a\")\n",`+"\n  "+`"x"`)
	r := setUp(t, "n.ipynb", before, "broken.ipynb", `{"cells": [`)
	want := "[cell 2: code]\nsay(\"a\")\nx\n[output]\n[image/png, not shown]\na < b\n"
	if got := r.call("read_file", args{"path": "n.ipynb", "line": 1}).Text; !strings.HasSuffix(got, want) {
		t.Errorf("got %q", got)
	}
	r.says("read_file", args{"path": "n.ipynb"}, before)
	r.says("read_file", args{"path": "broken.ipynb", "line": 1}, `{"cells": [`)
	r.fails("edit_file", args{"path": "n.ipynb", "cells": true, "old": "x", "new": "y"}, "2 times")
	r.fails("edit_file", args{"path": "n.ipynb", "cells": true, "old": "AAAA", "new": `"`}, "break")
	r.gives("edit_file", args{"path": "n.ipynb", "cells": true, "old": "\"a\")\nx", "new": "'<\\n')\ny"}, "replaced", "1")
	r.holds("n.ipynb", fmt.Sprintf(notebook, `"say('<\\n')\n",`+"\n  "+`"y"`))
}

func TestAMissedEditShowsTheNearestText(t *testing.T) {
	r := setUp(t, "f", "func f() {\n\tif ready {\n\t\treturn 1\n\t}\n}\n", ".env", "PASSWORD=hunter2\n")
	r.fails("edit_file", args{"path": "f", "old": "  if ready {\n    return 2\n", "new": ""}, "line 2; copy it with its exact indentation:\n\tif ready {\n\t\treturn 1")
	r.fails("edit_file", args{"path": "f", "old": "something else", "new": ""}, "nothing is like it")
	r.says("edit_file", args{"path": ".env", "old": "PASSWORD=x", "new": ""}, `".env" is unchanged: old was not found`)
}

func BenchmarkEditAllInOneLine(b *testing.B) {
	text := strings.Repeat(`{"id":1,"v":"abc"},`, 50_000)
	for b.Loop() {
		_, _, _ = editArgs{Old: "},", New: "},\n", All: true}.apply(text)
	}
}

func TestBracketsMatchThemselves(t *testing.T) {
	r := setUp(t, "app/[id]/page.tsx", "hit", "app/[[...all]]/page.tsx", "hit", "a1", "")
	for pattern, want := range map[string]string{
		"app/[id]/page.tsx": "app/[id]/page.tsx", "**/[id]/*.tsx": "app/[id]/page.tsx", "a[0-9]": "a1",
		"app/[[...all]]/page.tsx": "app/[[...all]]/page.tsx",
	} {
		r.gives("search_files", args{"pattern": pattern}, "paths", `["`+want+`"]`)
	}
	r.says("grep_files", args{"pattern": "hit", "glob": "app/[id]/*"}, "app/[id]/page.tsx:1:hit")
}

func TestGrepGivesContextAndNamesWhatItCannotSearch(t *testing.T) {
	r := setUp(t, "a.go", "1\n2\nhit\n4\nhit\n6\n7\n8\nhit\n", "a.md", "hit", "gbk.go", "\xcd\xcb")
	r.says("grep_files", args{"pattern": "hit", "glob": "*.go", "context": 1},
		"a.go-2-2\na.go:3:hit\na.go-4-4\na.go:5:hit\na.go-6-6\n--\na.go-8-8\na.go:9:hit\n"+
			"not searched beyond ASCII, since they are not UTF-8: gbk.go; read_file takes an encoding, such as gbk")
}

func TestGrepObeysTheRepositoryAroundTheRoot(t *testing.T) {
	r := setUp(t, "a", "hit", "parent", "hit", "excluded", "hit", "global", "hit", "top", "hit")
	top := filepath.Dir(r.given)
	t.Setenv("XDG_CONFIG_HOME", top)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r.put("../.git/info/exclude", "excluded\n")
	r.put("../git/ignore", "global\n")
	r.put("../.gitignore", "/root/parent\n/top\n")
	r.says("grep_files", args{"pattern": "hit"}, "a:1:hit\ntop:1:hit")
	r.put("../.gitignore", "*\n")
	r.says("grep_files", args{"pattern": "hit", "glob": "a"}, "a:1:hit")
}

package executor

import (
	"path/filepath"
	"slices"
	"testing"

	"agentchat/internal/tools"
)

func TestPathsOfACall(t *testing.T) {
	e := &Executor{files: Files{Folders: func(*tools.Server) []string { return []string{"top"} }}}
	tool := &tools.Tool{Server: &tools.Server{}, Hints: tools.Hints{ReadOnly: true}}
	web := filepath.Join("top", "web", "a.js")
	for args, want := range map[string][2]bool{
		`{"path":"web/a.js"}`:               {true, false},
		`{"paths":["web/a.js"]}`:            {true, false},
		`{"command":"cat web/a.js | wc"}`:   {true, false},
		`{"path":"b","content":"web/a.js"}`: {false, false},
		`{"pattern":"let"}`:                 {false, true},
	} {
		named, hits := e.Paths(tool, []byte(args), tools.Result{Text: "web/a.js:3: let n\n"})
		if got := [2]bool{slices.Contains(named, web), slices.Contains(hits, web)}; got != want {
			t.Errorf("%s: got %v and %v", args, named, hits)
		}
	}
}

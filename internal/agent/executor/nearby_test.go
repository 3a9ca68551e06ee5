package executor

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentchat/internal/agent/coach"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestAWrongPathIsAnsweredWithSimilarOnes(t *testing.T) {
	folder := t.TempDir()
	files := fstest.MapFS{"trips/2025/Rome-hotel.txt": {}, "trips/oslo.txt": {}, ".private/rome.txt": {}, ".rome": {}}
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
	answering := func(name string, result tools.Result) *tools.Tool {
		made := tool(name)
		made.Run = func(context.Context, tools.Call) tools.Result { return result }
		return made
	}
	r := newRig(answering("read", tools.Failf("no")), answering("search", tools.Result{Text: "No matches found"}),
		answering("denied", tools.Result{Failed: true, Refused: true}))
	advice := func(name, args string) string {
		r.NewTurn(0)
		given := r.run(t.Context(), loop.Call{Name: "depot__" + name, Args: []byte(args)})[0].Advice
		return strings.TrimPrefix(given, "These paths exist: ")
	}
	if got := advice("read", `{"path":"rome.txt"}`); got != "" {
		t.Errorf("a large model was told %s", got)
	}
	r.SetHook(coach.Coach{Folder: folder})
	for _, c := range []struct{ name, args, want string }{
		{"read", `{"path":"trips/rome.txt"}`, `["trips/2025/Rome-hotel.txt"]`},
		{"read", `{"path":"/trips/"}`, `["trips"]`},
		{"search", `{"path":".","pattern":".*rome.*"}`, `["trips/2025/Rome-hotel.txt"]`},
		{"search", `{"path":"..","pattern":"rome"}`, ""},
		{"read", `{"path":"trips/oslo.txt"}`, ""},
		{"read", `{"path":"paris.txt"}`, ""},
		{"denied", `{"path":"rome.txt"}`, ""},
	} {
		if got := advice(c.name, c.args); got != c.want {
			t.Errorf("%s %s: the advice is %q", c.name, c.args, got)
		}
	}
}

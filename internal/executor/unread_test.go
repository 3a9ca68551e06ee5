package executor

import (
	"os"
	"path/filepath"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/tools"
)

func TestAFileIsReadBeforeItIsChanged(t *testing.T) {
	parent := t.TempDir()
	folder := filepath.Join(parent, "work")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"a": "1", "b": "2", "c": "3", "d": "4", "empty": "", "../outside": "5"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write := tool("write")
	write.Hints = tools.Hints{Destructive: true}
	r := newRig(tool("read"), write)
	runs := func(name string, args map[string]any) bool {
		return !r.run(t.Context(), loop.Call{Name: "depot__" + name, Args: rawjson.Encode(args)})[0].Failed
	}
	if !runs("write", map[string]any{"path": "a"}) {
		t.Error("a write was stopped, though reads are not required")
	}
	r.RequireReads(folder)
	runs("read", map[string]any{"path": filepath.Join(folder, "b")})
	runs("read", map[string]any{"paths": []string{"./c"}})
	runs("write", map[string]any{"path": "own"})
	if err := os.WriteFile(filepath.Join(folder, "own"), []byte("6"), 0o600); err != nil {
		t.Fatal(err)
	}
	if !runs("write", map[string]any{"path": "own"}) {
		t.Error("a write was stopped, though the model had made the file")
	}
	for _, step := range []struct {
		path string
		want bool
	}{{"b", true}, {"c", true}, {"new", true}, {"empty", true}, {"../outside", true}, {"d", false}, {"d", true}} {
		if got := runs("write", map[string]any{"path": step.path}); got != step.want {
			t.Errorf("the write to %s ran: %v", step.path, got)
		}
	}
}

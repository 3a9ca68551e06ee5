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
	r.RequireReads(folder, "Change it")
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

func TestAWriteMustKnowAndKeepTheFilesText(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "a"), []byte("host = here\r\nport = 80\r\nsize = 4\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	write := tool("write")
	write.Hints = tools.Hints{Destructive: true}
	for _, c := range []struct {
		isRead bool
		args   string
		want   bool
	}{
		{false, `"old":"port = 80"`, true},
		{false, `"edits":[{"oldText":"port = 80\nsize = 4\n"}]`, true},
		{false, `"edits":[{"oldText":"port = 80"},{"oldText":"made up"}]`, false},
		{false, `"old":"port"`, false},
		{false, `"old":""`, false},
		{true, `"content":"host = here\nport = 90\nsize = 4\n"`, true},
		{true, `"content":"port = 90\n"`, false},
	} {
		r := newRig(tool("read"), write)
		r.RequireReads(folder, "Change it")
		if c.isRead {
			r.run(t.Context(), loop.Call{Name: "depot__read", Args: []byte(`{"path":"a"}`)})
		}
		call := loop.Call{Name: "depot__write", Args: []byte(`{"path":"a",` + c.args + "}")}
		if ran := !r.run(t.Context(), call)[0].Failed; ran != c.want {
			t.Errorf("the write of %s ran: %v", c.args, ran)
		}
		if c.isRead && r.run(t.Context(), call)[0].Failed == c.want {
			t.Errorf("the write of %s fared otherwise the second time", c.args)
		}
		r.NewTurn(0)
		r.RequireReads(folder, "Overwrite it")
		if r.run(t.Context(), call)[0].Failed {
			t.Errorf("the write of %s was stopped against the user's word", c.args)
		}
	}
}

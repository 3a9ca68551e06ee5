package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/tools"
	"agentchat/internal/tools/files"
)

func TestOnlyAModelGetsPagesByDefault(t *testing.T) {
	dir := t.TempDir()
	text := strings.Repeat("123456789\n", 10_000)
	if err := os.WriteFile(filepath.Join(dir, "a"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	workspace, err := files.Open(dir, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer workspace.Close()
	read := tools.Find(forModels(workspace.Tools(), []string{dir}), "read_file")
	call := tools.Call{Args: json.RawMessage(`{"path":"a"}`), Author: tools.ByModel}
	if got := read.Run(t.Context(), call); !strings.HasSuffix(got.Text, "go on with line 6554]") || len(got.Seen) != 1 {
		t.Errorf("the model got %d bytes, of %v", len(got.Text), got.Seen)
	}
	call.Author = tools.ByUser
	if got := read.Run(t.Context(), call); got.Text != text {
		t.Errorf("the user got %d bytes", len(got.Text))
	}
}

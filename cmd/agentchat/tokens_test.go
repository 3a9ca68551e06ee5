package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/trace"
)

func TestTokenFileKeepsTheLastGoodTokens(t *testing.T) {
	var inForce string
	var warnings int
	file := &tokenFile{
		path:   filepath.Join(t.TempDir(), "tokens"),
		set:    func(tokens []string) { inForce = strings.Join(tokens, ",") },
		events: func(trace.Event) { warnings++ },
	}
	for _, step := range []struct {
		text     string
		looks    int
		want     string
		warnings int
	}{
		{"ann\r\n# a note\r\nbob\r\n", 2, "ann,bob", 0},
		{"an", 1, "ann,bob", 0},
		{"ann\n", 2, "ann", 0},
		{"two words\n", 9, "ann", 1},
		{"", emptyLooks - 1, "ann", 1},
		{"", 1, "", 2},
	} {
		if err := os.WriteFile(file.path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		for range step.looks {
			file.look()
		}
		if inForce != step.want || warnings != step.warnings {
			t.Errorf("%+v: got %q and %d warnings", step, inForce, warnings)
		}
	}
}

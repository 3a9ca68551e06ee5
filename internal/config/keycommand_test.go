//go:build unix

package config

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAKeyCommandRunsInTheSystemsShellWhateverThePath(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	key, err := Resolved{Model: Model{APIKeyCommand: "echo sk-1"}}.RunKeyCommand(t.Context())
	if key != "sk-1" || err != nil {
		t.Errorf("got %q and %v", key, err)
	}
}

func TestAKeyCommandEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := Resolved{Model: Model{APIKeyCommand: "exec sleep 3600"}}.RunKeyCommand(ctx)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

package chat

import (
	"os"
	"testing"
)

func TestOnlyTheScratchOfADeadProcessIsRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	live, err := newScratch()
	if err != nil {
		t.Fatal(err)
	}
	defer live.remove()
	dead, err := newScratch()
	if err != nil {
		t.Fatal(err)
	}
	_ = dead.owner.Close()
	foreign, _ := os.MkdirTemp("", scratchPrefix)
	RemoveOrphans()
	for path, stays := range map[string]bool{live.dir: true, foreign: true, dead.dir: false} {
		if _, err := os.Stat(path); (err == nil) != stays {
			t.Errorf("%s: should stay: %v, but: %v", path, stays, err)
		}
	}
}

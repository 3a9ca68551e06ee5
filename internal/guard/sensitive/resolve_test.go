package sensitive

import (
	"os"
	"path/filepath"
	"testing"
)

func TestResolveBelowAgreesWithResolve(t *testing.T) {
	home := Resolve(t.TempDir())
	if err := os.MkdirAll(filepath.Join(home, "real", "inner"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"first": "real", "real/last": "inner", "dangling": "gone"} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Skip("no links here:", err)
		}
	}
	for _, name := range []string{"absent/a", "real/inner", "real/absent", "first/a", "real/last", "dangling/a"} {
		if got, want := resolveBelow(home, name), Resolve(filepath.Join(home, name)); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

package sensitive

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADeepPathResolvesLikeAnyOther(t *testing.T) {
	dir := t.TempDir()
	for name, target := range map[string]string{"here": ".", "nowhere": "gone", "back": "gone/.."} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	parts := []string{"here/", "nowhere/", "back/", "gone/", "../", "/", strings.Repeat("a/", 20)}
	for _, first := range parts {
		for _, second := range parts {
			for _, third := range parts {
				path := dir + strings.Repeat("/", 16) + first + second + third + "nowhere"
				links := maxLinks
				if got, want := Resolve(path), resolve(path, &links); got != want {
					t.Errorf("%s: got %s, want %s", path, got, want)
				}
			}
		}
	}
}

package repl

import (
	"os"
	"strings"
	"testing"
)

func TestAShortPasteNeitherRunsNorAttaches(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.txt", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for text, asTyped := range map[string]bool{"!touch made": false, "see @a.txt": false, "ask @ann!": true, "a.txt": true} {
		k := newKeys(strings.NewReader(""))
		shown := k.abbreviate(text)
		if (shown == text) != asTyped || k.expand(shown) != text {
			t.Errorf("%q is shown as %q", text, shown)
		}
	}
}

package attachment

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"agentchat/internal/base/store"
)

func inFolder(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for name, text := range files {
		if err := store.Write(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestMentions(t *testing.T) {
	inFolder(t, map[string]string{"a.txt": "", "my notes.md": "", "笔记.txt": "", "src/b.go": ""})
	for text, want := range map[string]string{
		"see @a.txt.": "a.txt", "(@a.txt), @a.txt?": "a.txt", "@a.txt:12": "a.txt", "@~/a.txt": "~/a.txt",
		"@my notes.md now": "my notes.md", `@"my notes.md"`: "my notes.md", `@my\ notes.md`: "my notes.md",
		"看看@笔记.txt里有什么": "笔记.txt", "@a.txt，@src/b.go。": "a.txt|src/b.go", "@src/ and @.": "src/|.",
		"me@a.txt": "", "@nobody @ @...": "", "@a.txt.bak": "", "@src/c.go": "", "@src://x": "",
	} {
		if paths, _ := Mentions(text); strings.Join(paths, "|") != want {
			t.Errorf("%s: got %q, want %q", text, paths, want)
		}
	}
	if _, missing := Mentions("@ann @types/node @src/c.go, @kb://a.b"); !slices.Equal(missing, []string{"src/c.go"}) {
		t.Errorf("missing: %q", missing)
	}
	if mention, paths := CompleteLast("看@my n"); mention != "@my n" || !slices.Equal(paths, []string{"my notes.md"}) {
		t.Errorf("completed %q as %q", mention, paths)
	}
}

func TestRead(t *testing.T) {
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, 2*maxSide, 20))); err != nil {
		t.Fatal(err)
	}
	inFolder(t, map[string]string{
		"d/bom": "\ufeffa\r\nb", "d/e/utf16": "\xff\xfea\x00", "blob": "a\x00", "latin": "caf\xe9",
		"wide": wide.String(), "torn": wide.String()[:20],
	})
	for path, want := range map[string]string{"d/bom": "a\nb", "d/e/utf16": "a", "d": "bom\ne/"} {
		if got, err := Read(path); err != nil || got.Text != want {
			t.Errorf("%s: got %q and %v", path, got.Text, err)
		}
	}
	for path, cause := range map[string]string{"blob": "binary", "latin": "UTF-8", "torn": "picture", "nope": "not exist"} {
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	got, err := Read("wide")
	size, _ := png.DecodeConfig(bytes.NewReader(got.Image))
	if err != nil || size.Width != maxSide || size.Height != 10 {
		t.Errorf("scaled to %d×%d, %v", size.Width, size.Height, err)
	}
}

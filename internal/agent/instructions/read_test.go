package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/base/store"
	"agentchat/internal/guard/sensitive"
)

// reader writes files below a folder that has a project in shop, and a config folder in config.
func reader(t *testing.T, files map[string]string) (r Reader, top string) {
	top = sensitive.Resolve(t.TempDir())
	for name, text := range files {
		if err := store.Write(filepath.Join(top, name), []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return Reader{
		Own:      filepath.Join(top, "config", FileName),
		Project:  FindProject(filepath.Join(top, "shop"), nil),
		IsSecret: sensitive.New(filepath.Join(top, "config")).IsSecret,
		Redact:   strings.Clone,
	}, top
}

func TestWhatIsAnImport(t *testing.T) {
	for isImport, texts := range map[bool][]string{
		true: {
			"@a.md", "\ufeff@./a.md\r\n", "See @a.md, then go.", "(@a.md)", "**@a.md**", "- x\n    - @a.md", "@README",
			"见@a.md。", "@a.md#top", "```\nx\n```\n@a.md", "`x` @a.md `y`", "a ` b\n\n@a.md `", `@b\ c.md`, "[@a.md](a.md)",
		},
		false: {
			"`see @a.md`", "`` ` @a.md ``", "```\n@a.md\n```", "````\n```\n@a.md\n````", "- ~~~\n  @a.md\n  ~~~",
			"x\n\n    @a.md", "<!--\n\n@a.md -->", "ann@a.md", "https://example.com/@a.md", "@types/node @ann @/lib @",
		},
	} {
		for _, text := range texts {
			r, _ := reader(t, map[string]string{
				"shop/CLAUDE.md": text, "shop/a.md": "egret", "shop/README": "egret", "shop/b c.md": "egret",
			})
			if files, problems := r.Read(); (len(files) == 2) != isImport || problems != nil {
				t.Errorf("%q: got %v and %v", text, files, problems)
			}
		}
	}
}

func TestImportsKeepToTheirBounds(t *testing.T) {
	texts := map[string]string{
		"shop/AGENTS.md":   "@d/1.md @.env @../other.md @link.md @gone.md @../config/config.json @.git/config",
		"config/AGENTS.md": "@style.md", "config/style.md": "egret @AGENTS.md", "config/config.json": "PRIVATE",
		"linked.md": "PRIVATE",
		"shop/.env": "PRIVATE", "other.md": "PRIVATE", "shop/.git/config": "PRIVATE", "shop/d/6.md": "PRIVATE",
	}
	for i := 1; i <= maxDepth; i++ {
		texts[fmt.Sprintf("shop/d/%d.md", i)] = fmt.Sprintf("@../AGENTS.md @%d.md", i+1)
	}
	r, top := reader(t, texts)
	_ = os.Symlink(filepath.Join(top, "linked.md"), filepath.Join(top, "shop", "link.md")) // or else it is missing
	files, problems := r.Read()
	if got := fmt.Sprint(files); len(files) != 8 || strings.Contains(got, "PRIVATE") || !strings.Contains(got, "egret") {
		t.Errorf("got %s", got)
	}
	if len(problems) != 7 {
		t.Errorf("got %v", problems)
	}
}

func TestBelowLeavesOutStrangersFolders(t *testing.T) {
	r, top := reader(t, map[string]string{
		"shop/a/AGENTS.md": "", "shop/a/b/CLAUDE.md": "", "shop/node_modules/x/AGENTS.md": "",
		"shop/clone/.git": "", "shop/clone/AGENTS.md": "", "other/AGENTS.md": "",
	})
	for path, want := range map[string]int{"a/b/new/x": 2, "a": 1, "node_modules/x/y": 0, "clone/x": 0, "../other/x": 0} {
		if got := r.Project.Below(filepath.Join(top, "shop", path)); len(got) != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
	if got := r.Project.WithSubfolders().Names(); len(got) != 2 {
		t.Errorf("got %v", got)
	}
}

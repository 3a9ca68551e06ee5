package sensitive

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPaths(t *testing.T) {
	for system, cases := range map[string]map[string]string{
		"linux": {
			"/p/.env": "secret", "/p/.env.local": "secret", "/p/prod.env": "secret", "/p/.ENV": "secret",
			"/p/.env.example": "", "/p/sample.env": "", "/p/env.go": "", "/p/.env/lib/site.py": "",
			"/p/deploy/id_ed25519": "secret", "/p/id_rsa.pub": "", "/p/tls.key": "secret", "/p/key.go": "",
			"/h/.ssh/work": "secret grants", "/h/.ssh/work.pub": "secret grants", "/h/.config/gh/hosts.yml": "secret",
			"/h/.config/ghost/x": "", "/proc/7/environ": "secret", "/proc/cpuinfo": "",
			"/own/config.json": "secret grants", "/own/skills/a/run.sh": "grants", "/own/AGENTS.md": "grants", "/owner": "",
			"/p/.git": "grants", "/p/a/.git/hooks/pre-push": "grants", "/p/.gitignore": "", "/p/.envrc": "secret grants",
			"/p/a/../AGENTS.md": "grants", "/p/.github/workflows/ci.yml": "grants", "/h/bin/ls": "grants", "/p/bin/x": "",
		},
		"darwin":  {"/H/.Config/GH/hosts.yml": "secret", "/OWN/x": "secret grants"},
		"windows": {`C:\p\.env.`: "secret", `C:\p\.netrc::$DATA`: "secret", `C:\p\.GIT \config`: "grants", `C:\p\a.txt`: ""},
	} {
		paths := newPaths(system, "/h", []string{"/own", ""})
		for name, want := range cases {
			got := map[[2]bool]string{{true, false}: "secret", {false, true}: "grants", {true, true}: "secret grants"}[[2]bool{paths.IsSecret(name), paths.Grants(name)}]
			if got != want {
				t.Errorf("%s on %s is %q, want %q", name, system, got, want)
			}
		}
	}
}

func TestResolve(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := os.MkdirAll(filepath.Join(dir, "a", "b"), 0o700); err != nil {
		t.Fatal(err)
	}
	for link, target := range map[string]string{"deep": "a/b", "dangling": "deep/new", "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	for name, want := range map[string]string{"deep/x/y": "a/b/x/y", "deep/../x": "a/x", "dangling": "a/b/new", "loop": "loop", "none/": "none"} {
		if got := Resolve(dir + "/" + name); got != filepath.Join(dir, want) {
			t.Errorf("%s leads to %s, want %s", name, got, want)
		}
	}
}

func BenchmarkIsSecret(b *testing.B) {
	paths := New("/own")
	for b.Loop() {
		paths.IsSecret("/home/ann/project/internal/server/handler.go")
	}
}

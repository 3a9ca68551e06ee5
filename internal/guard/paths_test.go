package guard

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentchat/internal/guard/sensitive"
)

// newProject returns options for a folder that has a secret, a link to it and a link into .git.
func newProject(t *testing.T) (Options, string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("it needs links and a POSIX shell")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	dir := filepath.Join(home, "project")
	for _, name := range []string{".env", "prod.env", "src/a.go", ".git/config", "../own/config.json"} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	_ = os.Symlink(".env", filepath.Join(dir, "notes"))
	_ = os.Symlink(".git/hooks/pre-push", filepath.Join(dir, "hook"))
	return Options{Paths: sensitive.New(filepath.Join(home, "own")), Folders: []string{dir}}, dir
}

func TestASecretFileNeedsApproval(t *testing.T) {
	options, dir := newProject(t)
	options.Rules = []Rule{flag(Allow, "*")}
	r := newRig(t, options)
	read := r.tool(named("fs"), "read", reads)
	for _, args := range []string{
		`{"path":".env"}`, `{"path":"notes"}`, `{"path":"/notes"}`, `{"path":"src/../../own/config.json"}`, `{"x":"~/own/config.json"}`,
		`{"uri":"file://DIR/%2Eenv?x"}`, `{"uri":"files:///notes"}`, `{"paths":["a","prod.env"]}`, `{"a":[{"b":{"c":"notes"}}]}`,
		`{"dir":"../own","name":"a"}`, `{"dir":"..","name":"own/a"}`, `{"files":{".env":1}}`, `{"path":"a","path":".env"}`,
		`{"command":"cat .e'n'v"}`, `{"command":"cat <notes"}`, `{"command":"cat *.env"}`, `{"command":"cat .e*"}`, `{"command":"git show HEAD:.env"}`,
		`{"command":"cat $HOME/own/config.json"}`, `{"command":"cd .. && cat own/config.json"}`, `{"code":"print(open('.env').read())"}`,
		`{"a":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + `}`,
	} {
		r.want(read, strings.ReplaceAll(args, "DIR", dir), false)
	}
	for _, args := range []string{
		`{"path":".env.example"}`, `{"path":".git/config"}`, `{"pattern":".env"}`, `{"path":".gitignore","content":".env"}`,
		`{"url":"https://example.com/.env"}`, `{"command":"grep process.env src/*"}`, `{"command":"ls *nv/"}`,
	} {
		r.want(read, args, true)
	}
	contains(t, r.said(), namesSecret, "--yes")
	if err := r.CheckRead(t.Context(), read.Server, "file:///.env"); err == nil {
		t.Error("a secret resource may be read")
	}
	if err := r.CheckRead(t.Context(), read.Server, "file:///src/a.go"); err != nil {
		t.Error(err)
	}
}

func TestARelativePathIsTriedInTheServersFolders(t *testing.T) {
	options, dir := newProject(t)
	options.Folders = nil
	r := newRig(t, options)
	r.want(r.wrap(Settings{Folders: []string{dir}}, r.define(named("fs"), "read", reads))[0], `{"path":"notes"}`, false)
}

func TestAlwaysLeavesOutFilesThatGrant(t *testing.T) {
	options, _ := newProject(t)
	r := newRig(t, options, "a", "a", "n", "y", "n")
	write := r.tool(named("fs"), "write", writes)
	r.want(write, `{"path":"a.txt"}`, true)
	r.want(write, `{"path":"b.txt"}`, true)
	r.want(write, `{"path":".git/config"}`, false) // "a" is not on offer
	r.want(write, `{"path":"hook"}`, false)
	r.want(write, `{"to":"AGENTS.md"}`, true)
	r.want(write, `{"to":"AGENTS.md"}`, false)
	contains(t, r.questions[2].Text, namesGranting, ".git/hooks/pre-push")
}

func TestOnlyARuleThatNamesASensitivePathAllowsIt(t *testing.T) {
	options, dir := newProject(t)
	for _, c := range []struct {
		Condition
		path string
		want bool
	}{
		{Condition{Equals: []byte(`".env"`)}, ".env", true}, {Condition{Matches: `\.env`}, ".env", true},
		{Condition{Under: dir + "/.git"}, dir + "/.git/config", true}, {Condition{Under: dir}, dir + "/.git/config", false},
		{Condition{Matches: ".*"}, ".env", false}, {Condition{Equals: []byte(`"notes"`)}, "notes", false},
	} {
		options.Rules = []Rule{flag(Allow, "*"), {Action: Allow, Tool: "*", When: map[string]Condition{"path": c.Condition}}}
		r := newRig(t, options)
		write := r.tool(named("fs"), "write", writes)
		r.want(write, `{"path":`+quote(c.path)+`}`, c.want)
		r.want(write, `{"path":`+quote(c.path)+`,"from":"prod.env"}`, false)
	}
}

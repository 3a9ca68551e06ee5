package agent

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
)

func TestARepositorysGuidanceNeedsTrustOfItsOwn(t *testing.T) {
	env, home, seen := guardedEnv(t, "{}")
	t.Setenv("HOME", t.TempDir())
	for path, text := range map[string]string{
		filepath.Join(home, "AGENTS.md"): "owl", filepath.Join(home, "private"): "private",
		".git/HEAD": "", "AGENTS.md": "heron", "CLAUDE.md": "unused", "a/b/.mcp.json": "{}",
		"a/CLAUDE.md":                  "crane" + strings.Repeat(".", 40_000),
		".claude/skills/fish/SKILL.md": "---\nname: fish\ndescription: d\n---",
	} {
		must(t, store.Write(path, []byte(text)))
	}
	linked := os.Symlink(filepath.Join(home, "private"), "a/b/AGENTS.md") == nil
	t.Chdir("a/b")
	must(t, env.readFiles())
	load := func() guidance {
		wait, err := env.loadGuidance(t.Context(), false)
		must(t, err)
		return wait()
	}
	if g := load(); !strings.HasSuffix(g.instructions, "owl") || g.tools != nil {
		t.Errorf("untrusted, it has %+v", g)
	}
	want(t, seen, "agentchat trust")

	env.Ask = func(context.Context, ask.Question) (string, error) { return ask.Yes.Key, nil }
	load()
	env.Ask = nil
	must(t, store.Write("../../AGENTS.md", []byte("egret")))
	g := load()
	want(t, g.instructions, "egret")
	want(t, g.instructions, "crane")
	want(t, g.skills, "fish")
	want(t, seen, "CLAUDE.md is too long")
	if linked {
		want(t, seen, "leads outside")
	}
	if strings.Contains(g.instructions, "\nunused") || strings.Contains(g.instructions, "\nprivate") {
		t.Error("it read a file that it should not")
	}
	if trusted, _ := env.Folder.Trusted(config.DotMCP); trusted {
		t.Error("the servers are trusted too")
	}
}

func TestFilesAndOutputAreAttachedOnlyFromATerminal(t *testing.T) {
	host, _ := startDesks(t, Options{})
	u := newUser(t, host, serveParrot(t), "ann", "y")
	for path, text := range map[string]string{"a.txt": "heron " + guardedKey, "blob": "\x00", "big": strings.Repeat("x\n", 50_000)} {
		must(t, store.Write(path, []byte(text)))
	}
	if answer := u.say("see @a.txt", "see"); strings.Contains(answer, "heron") {
		t.Errorf("a script attached a file: %s", answer)
	}
	if runtime.GOOS == "windows" {
		t.Skip("the command is for sh")
	}
	ending, err := u.Attachments.RunShell(t.Context(), "echo ducks $OPENAI_API_KEY; exit 3", func(string) {})
	must(t, err)
	want(t, ending, "3")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := u.Attachments.RunShell(ctx, "echo started; sleep 600", func(string) { cancel() }); err == nil {
		t.Error("a cancelled command succeeded")
	}
	const text = "see @a.txt @blob @big"
	must(t, u.Send(t.Context(), Input{Text: text, Typed: text, FromTerminal: true}))
	sent := u.chat.Transcript()
	for _, part := range []string{text, "heron", "ducks", "held back"} {
		want(t, sent, part)
	}
	want(t, &u.events, "blob is a binary file")
	if strings.Contains(sent, guardedKey) || strings.Contains(sent, "started") {
		t.Errorf("too much was attached: %s", sent)
	}
}

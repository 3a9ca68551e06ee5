package agent

import (
	"strings"
	"testing"

	"agentchat/internal/base/store"
)

func TestASubfoldersInstructionsComeOnceWithItsFiles(t *testing.T) {
	host, _ := startDesks(t, Options{})
	t.Setenv("HOME", t.TempDir())
	for path, text := range map[string]string{"web/AGENTS.md": "heron @more.md", "web/more.md": "egret", "web/a.js": "1"} {
		must(t, store.Write(path, []byte(text)))
	}
	var err error
	host.Catalogue.guidance, err = host.env.loadGuidance(t.Context(), false)
	must(t, err)
	u := newUser(t, host, serveParrot(t), "ann", "y")
	attach := func(copies int) {
		t.Helper()
		must(t, u.Send(t.Context(), Input{Text: "see", Typed: "@web/a.js", FromTerminal: true}))
		var sent string
		for _, m := range u.chat.Messages() {
			for _, content := range m.Contents() {
				sent += content.String()
			}
		}
		if strings.Count(sent, "heron") != copies || strings.Count(sent, "egret") != copies {
			t.Errorf("want %d of each in %s", copies, sent)
		}
	}
	user := u.caller.Ask
	u.caller.Ask = nil
	attach(0)
	want(t, &u.events, "agentchat trust")

	u.caller.Ask = user
	host.Catalogue.guidance, err = host.env.loadGuidance(t.Context(), false)
	must(t, err)
	attach(1)
	attach(1)
	want(t, &u.questions, "AGENTS.md")
	u.NewChat()
	attach(1)
}

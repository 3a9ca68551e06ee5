package agent

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/agenttest"
	"agentchat/internal/loop"
)

func TestAnAttachmentCrossesOnceTheChatHoldsOutsideText(t *testing.T) {
	web := httptest.NewServer(&agenttest.Desk{Name: "web", Results: map[string]func(gjson.Result) string{
		"tools/list": func(gjson.Result) string {
			return `{"tools":[{"name":"fetch","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`
		},
	}})
	t.Cleanup(web.Close)
	host, _ := startDesks(t, Options{Servers: ServerOptions{MCP: []string{web.URL}}})
	model := serveParrot(t)
	send := func(u *user, input Input) {
		if err := u.Send(t.Context(), input); err != nil {
			t.Fatal(err)
		}
	}
	for name, attach := range map[string]func(*user){
		"nothing": func(*user) {},
		"a command": func(u *user) {
			if _, err := u.Attachments.RunShell(t.Context(), "echo private", func(string) {}); err != nil {
				t.Fatal(err)
			}
			send(u, Input{Text: "see"})
		},
		"piped data": func(u *user) { send(u, Input{Text: "see this", HasData: true}) },
		"a saved chat with no note of it": func(u *user) {
			u.chat.Add(&loop.Message{Role: loop.User, Text: "see", Attachments: []loop.Attachment{{Kind: loop.File, URI: "a"}}})
			u.useChat(u.chat)
		},
	} {
		u := newUser(t, host, model, name, "n")
		attach(u)
		u.say(`fetch {"page":1}`, "erased")
		if name == "nothing" {
			u.say(`fetch {"page":2}`, "erased")
		} else {
			u.say(`fetch {"page":2}`, "refused")
		}
	}
}

func TestALineThatTheLimitCutsIsLeftOut(t *testing.T) {
	host, _ := startDesks(t, Options{})
	text := "whole\n" + guardedKey
	cut := &io.LimitedReader{R: strings.NewReader(text), N: int64(len(text) - 1)}
	if got := unsaved(t, host).Attachments.readOutput(cut, func(string) {}); got != "whole\n" {
		t.Errorf("got %q", got)
	}
}

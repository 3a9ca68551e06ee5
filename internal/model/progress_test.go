package model

import (
	"strings"
	"testing"

	"agentchat/internal/loop"
)

func TestSteeringAddsToTheRequestThatIsRecalled(t *testing.T) {
	messages := []*loop.Message{
		{Role: loop.User, Text: "fix the test"},
		{Role: loop.User, Text: "use tabs", Steering: true},
	}
	got := progressOf(loop.Request{Messages: messages}).reminder()
	if !strings.HasPrefix(got, "My request was: fix the test\nThen I added: use tabs\n") {
		t.Errorf("after steering: %q", got)
	}
	messages = append(messages, &loop.Message{Role: loop.User, Text: "commit"})
	got = progressOf(loop.Request{Messages: messages}).reminder()
	if !strings.HasPrefix(got, "My request was: commit\nIf") {
		t.Errorf("in the next turn: %q", got)
	}
}

package model

import (
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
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

func TestAWriteThatMayHaveWorkedIsNotAskedForAgain(t *testing.T) {
	call := loop.Call{ID: "1", Name: "send"}
	for outcome, wantAgain := range map[tools.Outcome]bool{tools.Answered: true, tools.Unknown: false} {
		turn := progressOf(loop.Request{Tools: []*tools.Tool{{Name: "send"}}, Messages: []*loop.Message{
			{Role: loop.User, Text: "send it"},
			{Role: loop.Assistant, Calls: []loop.Call{call}},
			call.Answer(tools.Failf("no").WithOutcome(outcome)),
		}})
		if got := turn.reminder(); strings.Contains(got, "changed nothing") != wantAgain {
			t.Errorf("outcome %v: %q", outcome, got)
		}
	}
}

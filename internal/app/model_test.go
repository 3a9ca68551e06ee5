package app

import (
	"strings"
	"testing"
)

func TestAWrittenCallRunsAToolThatIsNotLoaded(t *testing.T) {
	host, _ := startDesks(t, Options{Model: ModelOptions{ToolBudget: 1}}, "desk")
	parrot := serveParrot(t)
	parrot.Model.TextCalls = new(true)
	u := newUser(t, host, parrot, "ann", "y")
	const unknown = `{"name":"nothing","arguments":{}}`
	u.say(unknown, unknown)
	u.say(`{"name":"contact","arguments":{"who":"ann"}}`, "@example.com")
	if got := u.events.String(); !strings.Contains(got, `"tool_result"`) {
		t.Errorf("no call ran: %s", got)
	}
}

package repl

import (
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/textutil"
)

// How much of a resumed chat is shown.
const (
	recapTurns = 3
	recapLines = 12   // of an answer
	recapBytes = 1000 // likewise
)

// recap shows the last turns of a chat that has been resumed.
func (c voice) recap(conversation *agent.Conversation) {
	c.note("resumed after %s", c.counted(conversation.Status().Messages, "message"))
	for _, turn := range conversation.History.LastTurns(recapTurns) {
		c.screen.Echo(textutil.Brief(turn.Asked, 200))
		if turn.Calls > 0 {
			c.screen.Print("⚙ %s", c.counted(turn.Calls, "call"))
		}
		if answer := strings.TrimSpace(turn.Answer); answer != "" {
			c.screen.Print("%s", beginning(answer))
		}
	}
}

func beginning(text string) string {
	lines := strings.Split(textutil.Clip(text, recapBytes), "\n")
	shown := strings.Join(lines[:min(len(lines), recapLines)], "\n")
	if shown != text {
		return shown + " …"
	}
	return shown
}

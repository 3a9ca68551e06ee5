package agent

import (
	"cmp"

	"agentchat/internal/loop"
)

// A PastTurn is a message of the user's, and what came of it.
type PastTurn struct {
	Asked, Answer string
	Calls         int
}

// LastTurns returns up to n turns, the oldest first. Those that were taken back are not among them.
func (h *History) LastTurns(n int) (turns []PastTurn) {
	for _, m := range h.chat.Messages() {
		switch {
		case m.Role == loop.User:
			turns = append(turns, PastTurn{Asked: h.host.env.Secrets.Text(m.Text)})
		case m.Role == loop.Assistant && len(turns) > 0:
			last := &turns[len(turns)-1]
			last.Answer = cmp.Or(m.Text, last.Answer)
			last.Calls += len(m.Calls)
		}
	}
	return turns[max(0, len(turns)-n):]
}

package chat

import (
	"slices"

	"agentchat/internal/loop"
)

// A rewind is the view before some turns were taken back.
type rewind struct {
	before snapshot
	turns  []int
}

// number gives m the next number, if it opens a turn.
func (v *view) number(m *loop.Message) {
	v.rewinds = nil
	if m.Role != loop.User || m.Steering {
		return
	}
	if m.Turn == 0 {
		m.Turn = v.lastTurn + 1
	}
	v.lastTurn = max(v.lastTurn, m.Turn)
	v.live = append(slices.Clip(v.live), m.Turn)
}

// cutAt ends the view at that message.
func (v *view) cutAt(at int) {
	cut := v.messages[at:]
	v.messages = slices.Clone(v.messages[:at])
	v.live = slices.DeleteFunc(slices.Clone(v.live), func(turn int) bool {
		return slices.ContainsFunc(cut, func(m *loop.Message) bool { return m.Turn == turn })
	})
}

func (v *view) applyRewind(turns []int) {
	v.rewinds = append(v.rewinds, rewind{v.snapshot, turns})
	at := slices.IndexFunc(v.messages, func(m *loop.Message) bool { return slices.Contains(turns, m.Turn) })
	if at >= 0 {
		v.cutAt(at)
	}
	v.live = slices.DeleteFunc(slices.Clone(v.live), func(turn int) bool { return slices.Contains(turns, turn) })
}

func (v *view) applyRedo() {
	if last := len(v.rewinds) - 1; last >= 0 { // or else the line of its rewind was lost
		v.snapshot = v.rewinds[last].before
		v.rewinds = v.rewinds[:last]
	}
}

// Turns returns the numbers of the turns that have not been taken back, in order. Some may be in a summary.
func (v *view) Turns() []int { return slices.Clone(v.live) }

// IsSummarised reports whether a summary stands in for that turn.
func (v *view) IsSummarised(turn int) bool {
	opensIt := func(m *loop.Message) bool { return m.Turn == turn }
	return slices.Contains(v.live, turn) && !slices.ContainsFunc(v.messages, opensIt)
}

// Rewound returns the turns that Redo would bring back.
func (v *view) Rewound() []int {
	if len(v.rewinds) == 0 {
		return nil
	}
	return v.rewinds[len(v.rewinds)-1].turns
}

// Rewind takes back those turns, which are the last.
func (c *Chat) Rewind(turns []int) {
	c.cannotSummarise = false
	c.commit(record{Type: typeRewind, Turns: turns})
}

// Redo takes back the latest Rewind, if no message has come since.
func (c *Chat) Redo() { c.commit(record{Type: typeRedo}) }

// Key names the chat's files elsewhere, whether or not it is saved.
func (f *file) Key() string { return f.id }

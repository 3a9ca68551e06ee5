package chat

import (
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A view is what the model is shown. Only records change it, so replaying the file gives the same view.
type view struct {
	snapshot
	size       int // of the messages, in bytes
	beforeUndo snapshot
	rewinds    []rewind // since the last message, the latest last
	lastTurn   int
}

// A snapshot is the view at one moment.
type snapshot struct {
	messages   []*loop.Message
	summaryLen int   // how many of those are a summary that stands in for earlier turns
	live       []int // the numbers of the turns that have not been taken back
	prefix     *loop.Prefix
}

func (v *view) restore(earlier snapshot) {
	v.snapshot = earlier
	v.size = sizeOf(v.messages)
}

// edit applies a record that shortens the view or takes that back.
func (v *view) edit(r record) {
	at := min(max(r.At, 0), len(v.messages))
	if r.isCut() {
		v.setPrefix(nil)
	}
	switch r.Type {
	case typePrefix:
		v.setPrefix(r.Prefix)
	case typeBriefing:
		v.brief(r.Briefing)
	case typeRestore:
		if v.beforeUndo.messages != nil { // or else the line of its undo was lost
			v.snapshot = v.beforeUndo
		}
	case typeNoImages:
		v.messages = slices.Clone(v.messages)
		for i, m := range v.messages[:at] {
			v.messages[i] = withoutImages(m)
		}
	case typeUndo:
		v.beforeUndo = v.snapshot
		v.cutAt(at)
	case typeRewind:
		v.applyRewind(r.Turns)
	case typeRedo:
		v.applyRedo()
	case typeClip:
		v.messages = slices.Concat(allClipped(v.messages[:at], r.Keep), v.messages[at:])
	case typeDrop:
		const why = "left out, since it does not fit the context window"
		v.messages = abridged(v.messages, why, func(name string) bool { return name == r.Text })
	case typeSummary:
		// The reply keeps the roles alternating, which some chat templates insist on.
		summary := []*loop.Message{{Role: loop.User, Text: r.Text}, {Role: loop.Assistant, Text: "Understood."}}
		summary[0].Attachments = carried(v.messages[:at])
		v.messages = append(summary, v.messages[at:]...)
		v.summaryLen = len(summary)
	}
	v.size = sizeOf(v.messages)
}

// append keeps the view valid even if lines of the file were lost: every call has one result, and every result a call.
// It returns the messages that it added.
func (v *view) append(m *loop.Message) (added []*loop.Message) {
	open := v.openCalls()
	answersOne := slices.ContainsFunc(open, func(call loop.Call) bool { return call.ID == m.CallID })
	if m.Role == loop.Tool && (!answersOne || m.Result == nil) {
		return nil
	}
	if m.Role != loop.Tool {
		for _, call := range open {
			added = append(added, v.append(unknownOutcome(call))...)
		}
	}
	v.number(m)
	v.messages = append(v.messages, m)
	v.size += m.Size()
	return append(added, m)
}

// Messages returns what the model is shown. The caller must not change it.
func (v *view) Messages() []*loop.Message { return v.messages }

// turns returns where each turn of the view starts.
func (v *view) turns() (starts []int) {
	for i := v.summaryLen; i < len(v.messages); i++ {
		if v.messages[i].Role == loop.User && !v.messages[i].Steering {
			starts = append(starts, i)
		}
	}
	return starts
}

// openCalls returns the calls of the last reply that have no result.
func (v *view) openCalls() []loop.Call {
	var answered []string
	for _, m := range slices.Backward(v.messages) {
		if m.Role != loop.Tool {
			isAnswered := func(call loop.Call) bool { return slices.Contains(answered, call.ID) }
			return slices.DeleteFunc(slices.Clone(m.Calls), isAnswered)
		}
		answered = append(answered, m.CallID)
	}
	return nil
}

// Steering returns the messages with which the user steered the last turn.
func (v *view) Steering() (messages []*loop.Message) {
	turns := v.turns()
	if len(turns) == 0 {
		return nil
	}
	for _, m := range v.messages[turns[len(turns)-1]:] {
		if m.Steering {
			messages = append(messages, m)
		}
	}
	return messages
}

// OnlySummary reports whether a summary stands in for every message.
func (v *view) OnlySummary() bool { return v.summaryLen > 0 && len(v.messages) == v.summaryLen }

// Transcript returns the conversation as the model sees it, in plain text.
func (v *view) Transcript() string { return transcript(v.messages, 2*v.size) }

func (v *view) longestResult() int {
	longest := 0
	for _, m := range v.messages {
		if m.Role == loop.Tool {
			result := *m.Result
			result.Standing = nil
			longest = max(longest, result.Size())
		}
	}
	return longest
}

func unknownOutcome(call loop.Call) *loop.Message {
	const text = "agentchat was interrupted during this call, so its outcome is unknown. " +
		"It was not run again; check before you repeat it."
	return call.Answer(tools.Failf(text))
}

func sizeOf(messages []*loop.Message) (size int) {
	for _, m := range messages {
		size += m.Size()
	}
	return size
}

package chat

import (
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// This file is about standing instructions, which the view keeps when it gives up what is around them.

// standingIn returns the latest instructions of each name.
func standingIn(messages []*loop.Message) (all []tools.Standing) {
	for _, m := range messages {
		for _, content := range m.Contents() {
			for _, next := range content.Standing {
				all = slices.DeleteFunc(all, func(earlier tools.Standing) bool { return earlier.Name == next.Name })
				all = append(all, next)
			}
		}
	}
	return all
}

// Standing returns the instructions that the model has been given in the conversation.
func (v *view) Standing() []tools.Standing { return standingIn(v.messages) }

func standingSize(messages []*loop.Message) int {
	return tools.Result{Standing: standingIn(messages)}.Size()
}

// carried returns what a summary of messages takes along.
func carried(messages []*loop.Message) (attachments []loop.Attachment) {
	for _, standing := range standingIn(messages) {
		attachments = append(attachments, loop.Instruct(standing))
	}
	return attachments
}

// abridged returns messages with a notice in place of the instructions that it is shorter than, if chosen.
// chosen is asked about the latest first.
func abridged(messages []*loop.Message, why string, chosen func(name string) bool) []*loop.Message {
	messages = slices.Clone(messages)
	for i, m := range slices.Backward(messages) {
		changed := false
		abridge := func(content tools.Result) tools.Result {
			content.Standing = slices.Clone(content.Standing)
			for j, standing := range content.Standing {
				notice := "[" + standing.Name + ": " + why + "]"
				if chosen(standing.Name) && len(standing.Text) > len(notice) {
					content.Standing[j].Text = notice
					changed = true
				}
			}
			return content
		}
		short := *m
		if m.Result != nil {
			short.Result = new(abridge(*m.Result))
		}
		short.Attachments = slices.Clone(m.Attachments)
		for j, attachment := range slices.Backward(m.Attachments) {
			short.Attachments[j].Content = abridge(attachment.Content)
		}
		if changed {
			messages[i] = &short
		}
	}
	return messages
}

// withoutRepeats leaves one copy of instructions that were loaded several times.
func withoutRepeats(messages []*loop.Message) []*loop.Message {
	later := map[string]bool{}
	return abridged(messages, "given again below", func(name string) bool {
		isRepeated := later[name]
		later[name] = true
		return isRepeated
	})
}

// dropStanding gives up the longest instructions. It is the last resort: with them, no request would get a reply.
func (f *fitter) dropStanding(reserved int) bool {
	var longest tools.Standing
	for _, standing := range f.view.Standing() {
		if len(standing.Text) > len(longest.Text) {
			longest = standing
		}
	}
	isSlight := len(longest.Text)*100 < (reserved+f.view.size)*negligible
	if len(longest.Text) <= shortResult+len(longest.Name) || isSlight {
		return false
	}
	f.try(record{Type: typeDrop, Text: longest.Name})
	f.events.Sayf(trace.Warning, "left out %s, to fit the context window", longest.Name)
	return true
}

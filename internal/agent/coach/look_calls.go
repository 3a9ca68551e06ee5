package coach

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
)

// withLooksAsCalls shows the files of each look as the calls that read them. A small model does not count an
// attachment as read, and spends a step on reading it again.
func withLooksAsCalls(messages []*loop.Message) (shown []*loop.Message) {
	for i, m := range messages {
		if !slices.ContainsFunc(m.Attachments, isLookedFile) {
			shown = append(shown, m)
			continue
		}
		request := *m
		request.Attachments = slices.DeleteFunc(slices.Clone(m.Attachments), isLookedFile)
		shown = append(shown, &request)
		for j, part := range m.Attachments {
			if !isLookedFile(part) {
				continue
			}
			call := loop.Call{
				ID:   fmt.Sprintf("%s%d_%d", lookPrefix, i, j),
				Name: part.LookedWith,
				Args: rawjson.Encode(map[string]string{pathArgument: part.URI}),
			}
			shown = append(shown,
				&loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}},
				&loop.Message{Role: loop.Tool, CallID: call.ID, Result: &part.Content})
		}
	}
	return shown
}

// lookPrefix begins the id of a call that the host made.
const lookPrefix = "look_"

func isLookedFile(part loop.Attachment) bool { return part.LookedWith != "" && part.Kind == loop.File }

func isLook(callID string) bool { return strings.HasPrefix(callID, lookPrefix) }

// needsReminder reports whether the model replies next after the message at i, having read something.
func needsReminder(messages []*loop.Message, i int) bool {
	if i+1 < len(messages) {
		next := messages[i+1]
		if next.Role == loop.Tool || len(next.Calls) > 0 && isLook(next.Calls[0].ID) {
			return false
		}
	}
	isLooked := func(part loop.Attachment) bool { return part.LookedWith != "" }
	return messages[i].Role == loop.Tool || slices.ContainsFunc(messages[i].Attachments, isLooked)
}

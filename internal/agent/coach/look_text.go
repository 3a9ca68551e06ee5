package coach

import (
	"fmt"
	"slices"

	"agentchat/internal/loop"
)

// withLooksFirst puts each look before its request, since a small model acts on what it read last. A file's text is a
// JSON string, as the model must write it: otherwise it drops the line breaks when it copies.
func withLooksFirst(messages []*loop.Message) []*loop.Message {
	shown := slices.Clone(messages)
	for i, m := range messages {
		var look string
		for _, part := range m.Attachments {
			switch {
			case !isLooked(part):
			case part.Kind == loop.Folder:
				look += "The working folder:\n" + part.Content.String() + "\n\n"
			default:
				text := quote(part.Content.String())
				look += fmt.Sprintf("I have read %s for you. Its whole text is: %s\n\n", part.URI, text)
			}
		}
		if look != "" {
			request := *m
			request.Text = look + "My request: " + m.Text
			request.Attachments = slices.DeleteFunc(slices.Clone(m.Attachments), isLooked)
			shown[i] = &request
		}
	}
	return shown
}

func isLooked(part loop.Attachment) bool { return part.LookedWith != "" }

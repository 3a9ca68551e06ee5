package coach

import (
	"fmt"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// withLooksFirst puts each look before its request, since a small model acts on what it read last. A file's text is a
// JSON string, as the model must write it: otherwise it drops the line breaks when it copies.
func withLooksFirst(messages []*loop.Message) []*loop.Message {
	shown := slices.Clone(messages)
	for i, m := range messages {
		if m.Result != nil && slices.ContainsFunc(m.Result.Seen, isRead) {
			shown[i] = withQuotedText(m)
		}
		var look string
		for _, part := range m.Attachments {
			switch {
			case !isLooked(part):
			case part.Kind == loop.Folder:
				look += "The files in the working folder: " + part.Content.String() + "\n\n"
			case part.Kind == loop.Store:
				look += fmt.Sprintf("%s holds: %s\n\n", part.URI, part.Content.String())
			default:
				text := quote(part.Content.String())
				look += fmt.Sprintf("%s has the text %s.\n\n", part.URI, text)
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

func isRead(sighting tools.Sighting) bool { return !sighting.Written }

func withQuotedText(m *loop.Message) *loop.Message {
	result := m.Result.Unwrapped()
	if result.Failed || result.Text == "" {
		return m
	}
	result.Text = quote(result.Text)
	quoted := *m
	quoted.Result = &result
	return &quoted
}

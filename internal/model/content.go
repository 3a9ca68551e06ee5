package model

import (
	"cmp"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// noOutput stands for an empty result, which some providers refuse.
const noOutput = "(no output)"

// content returns the one string in which a provider takes the parts of m. Nothing parses it back.
func content(m *loop.Message) string {
	if m.Result != nil {
		return resultContent(*m.Result)
	}
	text := m.Text
	for _, attachment := range m.Attachments {
		text += "\n\n" + attachment.Wrap(attachment.Content.Unwrapped().String())
	}
	return text
}

func resultContent(result tools.Result) string {
	result = result.Unwrapped()
	if result.Failed {
		return "Error: " + result.String()
	}
	return cmp.Or(result.String(), noOutput)
}

package model

import (
	"cmp"
	"fmt"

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
		text += "\n\n" + attachmentContent(attachment)
	}
	return text
}

func attachmentContent(a loop.Attachment) string {
	label := "path"
	switch a.Kind {
	case "":
		label = "uri"
	case loop.Command:
		label = "line"
	case loop.Skill:
		label = "name"
	}
	return fmt.Sprintf("<%s %s=%q>\n%s\n</%[1]s>", cmp.Or(a.Kind, "resource"), label, a.URI, a.Content.Unwrapped())
}

func resultContent(result tools.Result) string {
	result = result.Unwrapped()
	if result.Failed {
		return "Error: " + result.String()
	}
	return cmp.Or(result.String(), noOutput)
}

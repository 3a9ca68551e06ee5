package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
)

// A callStyle is how tools and calls travel. The loop, the guard and the saved chat see ordinary calls in every style.
type callStyle int

const (
	nativeCalls      callStyle = iota // in the API's own fields
	taggedCalls                       // tools in the system prompt, and calls in <tool_call> tags
	constrainedCalls                  // tools in the system prompt, and each reply one call that a JSON schema forces
)

const taggedRules = `To call a tool, reply with only this, and wait for the result:
<tool_call>{"name": "TOOL", "arguments": {…}}</tool_call>
When you need no tool, answer in plain text.`

func (e *encoder) callStyle(request loop.Request) callStyle {
	switch {
	case len(request.Tools) == 0:
		return nativeCalls
	case e.conn.settings.ConstrainedCalls && !e.workarounds.has(noResponseFormat):
		return constrainedCalls
	case e.conn.settings.ConstrainedCalls, e.conn.settings.TextCalls && e.workarounds.has(noTools):
		return taggedCalls
	}
	return nativeCalls
}

// inPrompt returns request as plain messages, with its tools described in the system prompt.
func inPrompt(request loop.Request, style callStyle) loop.Request {
	rules := taggedRules
	if style == constrainedCalls {
		rules = constrainedRules(request.Tools)
	}
	lines := []string{"Tools (? marks an optional argument):"}
	for _, tool := range describedTools(request) {
		lines = append(lines, describeTool(tool))
	}
	// The tools go first, so that the endpoint's cache of them holds on another day or in another folder.
	system := strings.Join(lines, "\n") + "\n" + rules + "\n\n" + request.System
	return loop.Request{System: strings.TrimSpace(system), Messages: plainMessages(request, style)}
}

// fewTools is how many tools of servers leave room for the samples.
const fewTools = 10

// describedTools leaves out what would only mislead: replaced tools, and the samples beside many real tools.
func describedTools(request loop.Request) []*tools.Tool {
	served := 0
	for _, tool := range request.Tools {
		if tool.Server != nil {
			served++
		}
	}
	return slices.DeleteFunc(slices.Clone(request.Tools), func(tool *tools.Tool) bool {
		misleads := isReplaced(tool, request.Tools) || tool.Sample && served > fewTools
		return misleads && tool.Name != request.ToolChoice
	})
}

// isReplaced reports whether tool calls itself deprecated, and names another that is offered.
func isReplaced(tool *tools.Tool, offered []*tools.Tool) bool {
	_, advice, deprecated := strings.Cut(strings.ToLower(tool.Description), "deprecated")
	return deprecated && slices.ContainsFunc(offered, func(other *tools.Tool) bool {
		return other != tool && other.OwnName != "" && strings.Contains(advice, strings.ToLower(other.OwnName))
	})
}

// describeTool gives a tool's signature, how its description begins, and what it says of the required arguments.
func describeTool(tool *tools.Tool) string {
	const aboutTool, aboutArgument = 140, 90 // characters
	description := tool.Description
	if !tool.Internal { // ours are short already, or list what can be found
		description = textutil.Lead(description, aboutTool)
	}
	line := "- " + schema.Signature(tool.Name, tool.Schema) + ": " + description
	properties := rawjson.Members(gjson.GetBytes(tool.Schema, "properties"))
	for _, name := range gjson.GetBytes(tool.Schema, "required").Array() {
		if about := properties.Get(name.Str).Get("description").Str; about != "" {
			line += fmt.Sprintf(" [%s: %s]", name.Str, textutil.Lead(about, aboutArgument))
		}
	}
	return line
}

// plainMessages writes calls as the assistant's text, and results as the user's.
func plainMessages(request loop.Request, style callStyle) (plain []*loop.Message) {
	turn := newProgress(request.Tools)
	for i, m := range request.Messages {
		turn.add(m)
		next := &loop.Message{Role: m.Role, Text: content(m), Images: m.AllImages()}
		switch m.Role {
		case loop.Assistant:
			next.Text = writeReply(m, style, request.Tools)
		case loop.Tool:
			next.Role = loop.User
			next.Text = fmt.Sprintf("<result tool=%q>\n%s\n</result>", turn.calls[m.CallID].Name, next.Text)
			if style == constrainedCalls && !isResult(request.Messages, i+1) {
				next.Text += "\n" + turn.reminder()
			}
		}
		// Chat templates want roles to alternate.
		if last := len(plain) - 1; last >= 0 && plain[last].Role == next.Role {
			plain[last].Text += "\n\n" + next.Text
			plain[last].Images = append(plain[last].Images, next.Images...)
		} else {
			plain = append(plain, next)
		}
	}
	return plain
}

// writeReply writes an earlier reply as the model is to write the next.
func writeReply(m *loop.Message, style callStyle, offered []*tools.Tool) string {
	var lines []string
	text := m.Text + m.Ending.Mark()
	switch {
	case style == constrainedCalls && len(m.Calls) == 0:
		return writeConstrained(answerName(offered), rawjson.Encode(map[string]string{"text": text}))
	case style == taggedCalls && m.Text != "":
		lines = append(lines, text)
	}
	for _, call := range m.Calls {
		line := writeConstrained(call.Name, call.Args)
		if style == taggedCalls {
			line = fmt.Sprintf(`<tool_call>{"name": %s, "arguments": %s}</tool_call>`, wire.Quote(call.Name), call.Args)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// ToolSize is about how many bytes tool adds to a request. A signature takes about a third of a whole definition.
func (c *Client) ToolSize(tool *tools.Tool) int {
	if c.conn.settings.ConstrainedCalls {
		return len(describeTool(tool))
	}
	return tool.Size()
}

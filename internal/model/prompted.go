package model

import (
	"encoding/json"
	"fmt"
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
	case request.Constraint != nil && !e.workarounds.has(noResponseFormat):
		return constrainedCalls
	case e.conn.settings.ToolsInPrompt, e.conn.settings.TextCalls && e.workarounds.has(noTools):
		return taggedCalls
	}
	return nativeCalls
}

// inPrompt returns request as plain messages, with its tools described in the system prompt.
func inPrompt(request loop.Request, style callStyle) loop.Request {
	rules := taggedRules
	if style == constrainedCalls {
		rules = request.Constraint.Rules
	}
	lines := []string{"Tools (? marks an optional argument):"}
	described := request.Described
	if described == nil {
		described = request.Tools
	}
	for _, tool := range described {
		lines = append(lines, describeTool(tool))
	}
	// The tools go first, so that the endpoint's cache of them holds on another day or in another folder.
	system := strings.Join(lines, "\n") + "\n" + rules + "\n\n" + request.System
	return loop.Request{System: strings.TrimSpace(system), Messages: plainMessages(request, style)}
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
	called := map[string]string{} // the tool of each call
	for i, m := range request.Messages {
		for _, call := range m.Calls {
			called[call.ID] = call.Name
		}
		next := &loop.Message{Role: m.Role, Text: content(m), Images: m.AllImages()}
		switch m.Role {
		case loop.Assistant:
			next.Text = writeReply(m, style, request.Constraint)
		case loop.Tool:
			next.Role = loop.User
			next.Text = fmt.Sprintf("<result tool=%q>\n%s\n</result>", called[m.CallID], next.Text)
		}
		if style == constrainedCalls && request.Constraint.Reminders[i] != "" {
			next.Text += "\n" + request.Constraint.Reminders[i]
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
func writeReply(m *loop.Message, style callStyle, constraint *loop.Constraint) string {
	var lines []string
	text := m.Text + m.Ending.Mark()
	switch {
	case style == constrainedCalls && len(m.Calls) == 0:
		return writeConstrained(constraint.Answer, rawjson.Encode(map[string]string{"text": text}))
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
	if c.conn.settings.ToolsInPrompt {
		return len(describeTool(tool))
	}
	return tool.Size()
}

func writeConstrained(name string, args json.RawMessage) string {
	return fmt.Sprintf(`{"tool": %s, "arguments": %s}`, wire.Quote(name), args)
}

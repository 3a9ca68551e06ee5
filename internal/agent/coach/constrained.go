package coach

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A small model is sensitive to the words here, so run `make eval` after changing them.

// answerName is the name of the choice that answers the user, which no offered tool has.
func answerName(offered []*tools.Tool) string { return freeName(offered, "answer") }

// declineName is that of a second way to answer. A small model that sees only tools for success will fake one.
func declineName(offered []*tools.Tool) string { return freeName(offered, "cannot") }

func freeName(offered []*tools.Tool, name string) string {
	for tools.Find(offered, name) != nil {
		name = "final_" + name
	}
	return name
}

func constrainedRules(offered []*tools.Tool) string {
	return fmt.Sprintf(`- %[1]s(text: string): Give the user your final reply, in their language.
- %[2]s(text: string): Tell the user that what they ask about is not there, or that none of these tools can do it.

Each reply of yours is one call, as JSON: {"tool": NAME, "arguments": {…}}. You then get its result.
Rules:
1. The tools are real. Use them to look things up and to make changes, one step at a time.
2. Never guess what a file holds or where it is. List a folder to find a file, and read a file before you change it.
3. Paths are relative to the working folder.
4. Do all that the user asks for, and nothing else. Then call %[1]s.
5. Never say that you did what no tool has done. If something is not there or cannot be done, call %[2]s.`,
		answerName(offered), declineName(offered))
}

// replySchema returns the JSON schema of the next reply: one call of one of the tools that may be called now.
func (c Coach) replySchema(request loop.Request, turn *progress) string {
	var thought, required string
	if turn.isInTrouble() {
		thought = `"thought":{"type":"string"},`
		required = `"thought",`
	}
	var branches []string
	add := func(name, arguments string) {
		branches = append(branches, fmt.Sprintf(
			`{"type":"object","properties":{%s"tool":{"const":%s},"arguments":%s},`+
				`"required":[%s"tool","arguments"],"additionalProperties":false}`,
			thought, quote(name), arguments, required))
	}
	for _, tool := range c.callableNow(request, turn) {
		add(tool.Name, turn.argumentsOf(tool))
	}
	mayAnswer := slices.Contains([]string{"", "auto"}, request.ToolChoice)
	if branches == nil || mayAnswer {
		const text = `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`
		add(answerName(request.Tools), text)
		add(declineName(request.Tools), text)
	}
	return `{"anyOf":[` + strings.Join(branches, ",") + "]}"
}

func (c Coach) callableNow(request loop.Request, turn *progress) []*tools.Tool {
	if request.ToolChoice == "none" {
		return nil
	}
	if chosen := tools.Find(request.Tools, request.ToolChoice); chosen != nil {
		return []*tools.Tool{chosen}
	}
	if request.IsLast {
		return nil
	}
	callable := slices.Clone(request.Described)
	if !slices.ContainsFunc(request.Messages, hasHeld) {
		callable = slices.DeleteFunc(callable, func(tool *tools.Tool) bool { return tool.ReadsHeld })
	}
	return turn.narrow(callable, c.AllowRepeats)
}

func hasHeld(m *loop.Message) bool {
	return slices.ContainsFunc(m.Contents(), func(content tools.Result) bool { return content.HeldAs != "" })
}

func quote(text string) string { return string(rawjson.Encode(text)) }

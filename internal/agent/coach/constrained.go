package coach

import (
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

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

// replySchema returns the JSON schema of the next reply: one call of one of the tools that may be called now.
func (c Coach) replySchema(request loop.Request, turn *progress) string {
	var thought, required string
	if turn.mustThink() {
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
		if !turn.owesChange() { // else it would claim the change that failed
			add(answerName(request.Tools), text)
		}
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

package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/schema"
	"agentchat/internal/tools"
)

// The words here were chosen by measurement on small models: see docs/local-model.md before changing them.

// answerName is the name of the choice that answers the user, which no offered tool has.
func answerName(offered []*tools.Tool) string {
	name := "answer"
	for findTool(offered, name) != nil {
		name = "final_" + name
	}
	return name
}

const constrainedRulesText = `- %[1]s(text: string): Give the user your final reply, in their language.

Each reply of yours is one call, as JSON: {"need": WHAT IS NEEDED NEXT, "tool": NAME, "arguments": {…}}. ` +
	`You then get its result.
Rules:
1. The tools are real. Use them to look things up and to make changes, one step at a time.
2. Never guess a fact. Read the file that the user names, list the folder that they name, ` +
	`and search your memory for what they told you before.
3. Paths are relative to the working folder.
4. Do all that the user asks for, and nothing else. Then call %[1]s.`

const constrainedExamples = `

Examples, with other tools:
User: The size in box.md is in inches. Save it in centimetres as size.md.
{"need": "see what box.md says", "tool": "read", "arguments": {"path": "box.md"}}
Result: 10 inches
{"need": "create the new file size.md", "tool": "write", "arguments": {"path": "size.md", "content": "25.4 cm"}}
Result: written
{"need": "nothing more", "tool": "%[1]s", "arguments": {"text": "I saved 25.4 cm in size.md."}}
User: 把我以前说过的车牌号发给物业。
{"need": "search my memory for the plate", "tool": "recall", "arguments": {"query": "车牌"}}
Result: 车牌 K5521
{"need": "send it", "tool": "send", "arguments": {"to": "物业", "text": "K5521"}}
Result: sent
{"need": "nothing more", "tool": "%[1]s", "arguments": {"text": "已把 K5521 发给物业。"}}`

func constrainedRules(offered []*tools.Tool) string {
	rules := constrainedRulesText
	if len(offered) > fewTools { // otherwise they would only slow the first reply
		rules += constrainedExamples
	}
	return fmt.Sprintf(rules, answerName(offered))
}

func writeConstrained(name string, args json.RawMessage) string {
	return fmt.Sprintf(`{"tool": %s, "arguments": %s}`, quote(name), args)
}

// replySchema returns the JSON schema of the next reply: one call of one of the tools that may be called now.
// It begins with a few words on what is needed, which help a small model to choose, and to stop.
func (c *Client) replySchema(request loop.Request) string {
	turn := progressOf(request)
	if c.settings.AllowRepeats {
		turn.forgetRepeats()
	}
	var branches []string
	add := func(name, arguments string) {
		branches = append(branches, fmt.Sprintf(
			`{"type":"object","properties":{"need":{"type":"string"},"tool":{"const":%s},"arguments":%s},`+
				`"required":["need","tool","arguments"],"additionalProperties":false}`,
			quote(name), arguments))
	}
	for _, tool := range c.callableNow(request, turn) {
		add(tool.Name, schema.Reduce(schema.Repair(tool.Schema)))
	}
	mayAnswer := slices.Contains([]string{"", "auto"}, request.ToolChoice) && !turn.justMissed
	if branches == nil || mayAnswer {
		add(answerName(request.Tools), `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`)
	}
	return `{"anyOf":` + array(branches) + "}"
}

func (c *Client) callableNow(request loop.Request, turn *progress) []*tools.Tool {
	if request.ToolChoice == "none" {
		return nil
	}
	if chosen := findTool(request.Tools, request.ToolChoice); chosen != nil {
		return []*tools.Tool{chosen}
	}
	return turn.narrow(describedTools(request), c.settings.Folder)
}

// responseFormat returns the request's field that makes the endpoint hold its reply to a schema.
func (c *Client) responseFormat(replySchema string) rawjson.Member {
	if _, isChat := c.dialect.(chatAPI); isChat {
		format := `{"type":"json_schema","json_schema":{"name":"call","schema":` + replySchema + "}}"
		return rawjson.Member{Key: "response_format", Raw: format}
	}
	format := `{"format":{"type":"json_schema","name":"call","strict":false,"schema":` + replySchema + "}}"
	return rawjson.Member{Key: "text", Raw: format}
}

package model

import (
	"encoding/json"
	"fmt"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/schema"
	"agentchat/internal/textutil"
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

func constrainedRules(offered []*tools.Tool) string {
	return fmt.Sprintf(`- %[1]s(text: string): Give the user your final reply, in their language.

Each reply of yours is one call, as JSON: {"tool": NAME, "arguments": {…}}. You then get its result.
The tools are real. Use them to look things up and to make changes, one step at a time, and never make up a result.
Change only what the user asks for. When the request is done, call %[1]s.`, answerName(offered))
}

// reminder follows each result, since a small model soon loses sight of what it was asked.
func reminder(question string, offered []*tools.Tool) string {
	return fmt.Sprintf("My request was: %s\nIf all of it is done, call %s. If not, make the next call.",
		textutil.Brief(question, 300), answerName(offered))
}

func writeConstrained(name string, args json.RawMessage) string {
	return fmt.Sprintf(`{"tool": %s, "arguments": %s}`, quote(name), args)
}

// replySchema returns the JSON schema of the next reply: one call of one of the tools that may be called now.
func replySchema(request loop.Request) string {
	var branches []string
	add := func(name, arguments string) {
		branches = append(branches, fmt.Sprintf(`{"type":"object","properties":{"tool":{"const":%s},"arguments":%s},`+
			`"required":["tool","arguments"],"additionalProperties":false}`, quote(name), arguments))
	}
	for _, tool := range callableNow(request) {
		add(tool.Name, schema.Reduce(schema.Repair(tool.Schema)))
	}
	if branches == nil || slices.Contains([]string{"", "auto"}, request.ToolChoice) {
		add(answerName(request.Tools), `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`)
	}
	return `{"anyOf":` + array(branches) + "}"
}

// callableNow keeps a model from going round in circles. A tool whose call has just given the same result again
// is left out, and after a second such repeat only the answer is left. The prompt, and so its cache, stays as it is.
func callableNow(request loop.Request) []*tools.Tool {
	repeated := repeatedCalls(request.Messages)
	if request.ToolChoice == "none" || len(repeated) > 1 {
		return nil
	}
	if chosen := findTool(request.Tools, request.ToolChoice); chosen != nil {
		return []*tools.Tool{chosen}
	}
	return slices.DeleteFunc(withoutReplaced(request), func(tool *tools.Tool) bool {
		return slices.Contains(repeated, tool.Name)
	})
}

// repeatedCalls names the tool of each call in the last turn that an earlier one had matched in arguments and result.
func repeatedCalls(messages []*loop.Message) (names []string) {
	type outcome struct{ name, args, result string }
	calls := map[string]loop.Call{}
	seen := map[outcome]bool{}
	for _, m := range messages {
		if m.Role == loop.User {
			names = nil
			clear(seen)
		}
		for _, call := range m.Calls {
			calls[call.ID] = call
		}
		if m.Result == nil {
			continue
		}
		call := calls[m.CallID]
		now := outcome{call.Name, string(call.Args), string(m.Result.Structured) + m.Result.Text}
		if seen[now] {
			names = append(names, call.Name)
		}
		seen[now] = true
	}
	return names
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

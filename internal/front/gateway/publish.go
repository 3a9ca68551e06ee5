package gateway

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
)

// definition returns all that tool's server says about it, with what the guard has changed.
func definition(tool *tools.Tool) string {
	text := strings.ToValidUTF8(string(tool.Definition), "?")
	fields := rawjson.Members(gjson.Parse(text))
	fields.Set("name", string(rawjson.Encode(tool.Name)))
	if tool.Description != "" {
		fields.Set("description", string(rawjson.Encode(tool.Description)))
	}
	input := rawjson.Members(gjson.ParseBytes(tool.Schema))
	input.Set("type", `"object"`) // strict clients refuse the whole list for one schema without it
	fields.Set("inputSchema", input.String())
	fields.Delete("execution") // the host gets no tasks
	if tool.Definition == nil {
		hints := map[string]bool{
			"readOnlyHint": tool.ReadOnly, "destructiveHint": tool.Destructive, "openWorldHint": tool.OpenWorld,
		}
		fields.Set("annotations", string(rawjson.Encode(hints)))
	}
	return fields.String()
}

// prepend returns list with item as its first.
func prepend(item string, list gjson.Result) string {
	if !list.IsArray() || list.Get("#").Int() == 0 {
		return "[" + item + "]"
	}
	return "[" + item + "," + list.Raw[1:]
}

// publish returns result in the protocol's form: as its server wrote it, but for what the guard and the budget did.
func (g *guest) publish(called *tools.Tool, result tools.Result) json.RawMessage {
	fields := rawjson.Members(gjson.ParseBytes(result.Raw))
	structured := fields.Get("structuredContent")
	switch {
	case result.Partial:
		media := rawjson.MapItems(fields.Get("content"), func(block gjson.Result) string {
			if block.Get("data").Exists() {
				return block.Raw
			}
			return ""
		})
		fields = nil
		fields.Set("content", prepend(mcpserve.TextBlock(result.Text), gjson.Parse(media)))
	case !fields.Get("content").IsArray():
		plain := tools.Result{Structured: result.Structured, Text: result.Text}
		fields.Set("content", "["+mcpserve.TextBlock(plain.String())+"]")
		fields.Delete("toolResult")
	}
	if result.Failed {
		fields.Set("isError", "true")
	} else if structured.Exists() && (result.Partial || g.proxy.Masking()) {
		g.fitOutput(&fields, called, result, structured)
	}
	if result.Caution != "" {
		fields.Set("content", prepend(mcpserve.TextBlock(result.Caution), fields.Get("content")))
	}
	if result.Advice != "" && called.Internal { // otherwise the host has the schema
		fields.Set("content", prepend(mcpserve.TextBlock(result.Advice), fields.Get("content")))
	}
	return json.RawMessage(fields.String())
}

// fitOutput keeps a result that was held back or masked acceptable to a client that checks the outputSchema.
// Such a client takes structured content that fits, or an error.
func (g *guest) fitOutput(fields *rawjson.Object, called *tools.Tool, result tools.Result, structured gjson.Result) {
	output := gjson.GetBytes(called.Definition, "outputSchema")
	if !output.IsObject() {
		return
	}
	shown := structured.Raw
	limit := g.resultBudget
	tooLarge := result.Partial && len(shown) > limit/2
	if tooLarge { // most often one long text, which gives way to its beginning and the id
		replaced := false
		shown = rawjson.MapText(shown, func(text string) string {
			if len(text) <= limit/2 || replaced {
				return text
			}
			replaced = true
			return result.Text
		})
		tooLarge = !replaced || len(shown) > limit
	}
	compiled, err := schema.Compile(json.RawMessage(output.Raw))
	if !tooLarge && (err != nil || compiled.Validate(json.RawMessage(shown)) == nil) {
		fields.Set("structuredContent", shown)
		return
	}
	const note = "The call succeeded; do not repeat it. It is marked as an error only because its result, " +
		"once shortened or masked, does not fit the tool's outputSchema."
	if fields.Get("content").Get("#").Int() == 0 {
		fields.Set("content", "["+mcpserve.TextBlock(shown)+"]")
	}
	fields.Delete("structuredContent")
	fields.Set("content", prepend(mcpserve.TextBlock(note), fields.Get("content")))
	fields.Set("isError", "true")
}

// cautioned returns raw, with item first in the list at key if there is a caution.
func cautioned(raw json.RawMessage, caution, key, item string) json.RawMessage {
	if caution == "" {
		return raw
	}
	fields := rawjson.Members(gjson.ParseBytes(raw))
	fields.Set(key, prepend(item, fields.Get(key)))
	return json.RawMessage(fields.String())
}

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
func definition(tool *tools.Tool, masking bool) string {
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
	if masking && fields.Get("outputSchema").Get("type").Str == "object" {
		// A placeholder fits no format, pattern or enum, and a strict host would take the result for a failure.
		fields.Set("outputSchema", `{"type":"object"}`)
	} else if masking {
		fields.Delete("outputSchema")
	}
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
		meta := fields.Get("_meta")
		fields = nil
		if meta.Exists() {
			fields.Set("_meta", meta.Raw)
		}
		fields.Set("content", prepend(mcpserve.TextBlock(result.Text), gjson.Parse(media)))
	case !fields.Get("content").IsArray():
		plain := tools.Result{Structured: result.Structured, Text: result.Text}
		fields.Set("content", "["+mcpserve.TextBlock(plain.String())+"]")
		fields.Delete("toolResult")
	}
	if result.Failed {
		fields.Set("isError", "true")
	} else if structured.Exists() && result.Partial {
		g.keepStructured(&fields, called, result, structured)
	}
	if result.Caution != "" {
		fields.Set("content", prepend(mcpserve.TextBlock(result.Caution), fields.Get("content")))
	}
	if result.Advice != "" && called.Internal { // otherwise the host has the schema
		fields.Set("content", prepend(mcpserve.TextBlock(result.Advice), fields.Get("content")))
	}
	return json.RawMessage(fields.String())
}

// keepStructured gives a held result the structured content that the host cannot do without: a strict one fails a
// result that breaks the outputSchema, and a view is drawn from it. It is shortened only if it then still fits.
func (g *guest) keepStructured(fields *rawjson.Object, called *tools.Tool, result tools.Result, whole gjson.Result) {
	output := gjson.GetBytes(called.Definition, "outputSchema")
	hasView := gjson.GetBytes(called.Definition, "_meta.ui").Exists()
	if !output.IsObject() && !hasView {
		return
	}
	fields.Set("structuredContent", whole.Raw)
	if hasView {
		return
	}
	replaced := false // most often there is one long text, which gives way to its beginning and the id
	short := rawjson.MapText(whole.Raw, func(text string) string {
		if len(text) <= g.resultBudget/2 || replaced {
			return text
		}
		replaced = true
		return result.Text
	})
	if !replaced || len(short) > g.resultBudget {
		return
	}
	compiled, err := schema.Compile(json.RawMessage(output.Raw))
	if err != nil || g.proxy.Masking() || compiled.Validate(json.RawMessage(short)) == nil {
		fields.Set("structuredContent", short)
	}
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

package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
)

// maxHeld is how many held results a client of the gateway keeps, since it may stay for months.
const maxHeld = 200

// definition returns all that tool's server says about it, with what the guard has changed.
func (g *guest) definition(tool *tools.Tool) string {
	text := strings.ToValidUTF8(string(tool.Definition), "?")
	text = g.host.env.Secrets.Text(text)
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

func (g *guest) call(ctx context.Context, params gjson.Result) (json.RawMessage, error) {
	name := params.Get("name").Str
	menu, err := g.conversation.budget.Menu(ctx)
	if err == nil && menu.Get(name) == nil { // it may be new
		g.host.refresh(ctx)
		menu, err = g.conversation.budget.Menu(ctx)
	}
	if err != nil {
		return nil, err
	}
	called := menu.Get(name)
	if called == nil {
		err := fmt.Errorf("there is no tool called %s", textutil.Brief(name, 80))
		return nil, fault.Usage(err, "list the tools again")
	}
	given := params.Get("arguments")
	if given.Type != gjson.Null && !given.IsObject() {
		return g.publish(called, tools.Failf("the arguments for %s must be a JSON object", name)), nil
	}
	args := json.RawMessage("{}")
	if given.IsObject() {
		args = rawjson.Compact(given.Raw)
	}
	tool, args, err := menu.Unwrap(called, args)
	if err != nil {
		return g.publish(called, tools.Failf("%v", err)), nil
	}
	result := g.conversation.executor.Run(ctx, tool, tools.Call{Args: args})
	if result.HeldAs != "" {
		g.keep(result.HeldAs)
	}
	return g.publish(called, result), nil
}

// keep notes a held result, and removes the oldest if there are too many.
func (g *guest) keep(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = append(g.held, id)
	if len(g.held) <= maxHeld {
		return
	}
	if folder, err := g.conversation.chat.Folder(); err == nil {
		_ = os.Remove(filepath.Join(folder, g.held[0])) // else it goes with the folder
	}
	g.held = slices.Delete(g.held, 0, 1)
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
	} else if structured.Exists() && (result.Partial || g.conversation.guard.Masking()) {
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
	limit := g.host.options.Model.ResultBudget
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

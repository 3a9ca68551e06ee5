package budget

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

const (
	callToolName = "call_tool"
	callSchema   = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}`
)

// newCallTool returns the tool through which a chat's model calls those that are not in its list.
// The executor unwraps its calls, so it runs only to say why one could not be.
func (b *Budget) newCallTool() *tools.Tool {
	refuse := func(_ context.Context, call tools.Call) tools.Result {
		b.mu.Lock()
		defer b.mu.Unlock()
		if _, _, err := unwrap(b.table, b.findTools, call.Args); err != nil {
			return tools.Failf("%v", err)
		}
		return tools.Failf("the tools have just changed, so nothing was run; make the call again")
	}
	return &tools.Tool{
		Name: callToolName, Description: "Call a tool that a notice describes.",
		Schema: json.RawMessage(callSchema), Hints: tools.Hints{ReadOnly: true}, Run: refuse,
	}
}

// Unwrap returns the call that a well-formed call of call_tool stands for, and any other as it is.
func (b *Budget) Unwrap(tool *tools.Tool, args json.RawMessage) (*tools.Tool, json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.callTool == nil || tool.Name != b.callTool.Name {
		return tool, args
	}
	inner, given, err := unwrap(b.table, b.findTools, args)
	if err != nil {
		return tool, args
	}
	return inner, given
}

// unwrap reads the arguments of a tool that calls others. search, if not nil, is the tool that finds them.
func unwrap(table *tools.Table, search *tools.Tool, args json.RawMessage) (*tools.Tool, json.RawMessage, error) {
	inner, err := table.Find(gjson.GetBytes(args, "name").Str)
	if err != nil && search != nil {
		err = fmt.Errorf("%w; %s gives the names", err, search.Name)
	}
	if err != nil {
		return nil, nil, err
	}
	arguments := gjson.GetBytes(args, "arguments")
	given := cmp.Or(arguments.String(), "{}") // models often send the object as a string
	switch {
	case inner.Run == nil || inner.Internal && string(inner.Schema) == callSchema:
		return nil, nil, fmt.Errorf("call %s directly", inner.Name)
	case !arguments.Exists() && len(rawjson.Members(gjson.ParseBytes(args))) > 1:
		return nil, nil, fmt.Errorf(`the arguments for %s go in "arguments"`, inner.Name)
	case !rawjson.IsObject(given):
		return nil, nil, fmt.Errorf("the arguments for %s must be a JSON object", inner.Name)
	}
	return inner, rawjson.Compact(given), nil
}

// definitionLine describes tool in full, in one line of JSON.
func definitionLine(tool *tools.Tool) string {
	return string(rawjson.Encode(struct {
		Name        string          `json:"name"`
		ReadOnly    bool            `json:"readOnly"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"inputSchema"`
	}{tool.Name, tool.ReadOnly, tool.Description, tool.Schema}))
}

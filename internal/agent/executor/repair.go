package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Repair implements loop.Executor. It mends only what can mean one thing, so it never invents a call.
func (e *Executor) Repair(ctx context.Context, calls []loop.Call) {
	table, err := e.budget.Table(ctx)
	if err != nil {
		return // running the calls reports it
	}
	for i, call := range calls {
		tool := table.Intended(call.Name)
		if tool == nil || call.Problem != "" {
			continue
		}
		if inner, args := e.budget.Unwrap(tool, call.Args); inner != tool {
			call.Via = tool.Name
			call.Name = inner.Name
			call.Args = args
			calls[i] = call
			tool = inner
		}
		var repairs []string
		if tool.Name != call.Name {
			repairs = append(repairs, fmt.Sprintf("its name, which was %q", call.Name))
		}
		args, wasNested := unnest(table, tool, call.Args)
		if wasNested {
			repairs = append(repairs, "took the call out of its own arguments")
		}
		args, conversions := schema.RepairArguments(args, tool.Schema)
		repairs = append(repairs, conversions...)
		if repairs == nil {
			continue
		}
		calls[i].Name = tool.Name
		calls[i].Args = args
		e.report(tool, tools.Call{ID: call.ID}, trace.Event{Type: trace.Repair, Text: strings.Join(repairs, "; ")})
	}
}

// Knows reports whether a model's call of that name would find its tool, loaded or not.
func (e *Executor) Knows(ctx context.Context, name string) bool {
	table, err := e.budget.Table(ctx)
	return err == nil && table.Intended(name) != nil
}

// The keys under which models write a call's name and its arguments.
var (
	nameKeys     = []string{"name", "function", "tool", "tool_name", "type"}
	argumentKeys = []string{"arguments", "args", "parameters", "params", "input", "function"}
)

// unnest opens arguments that are a whole call of the same tool, such as {"name": "weather", "arguments": {…}}.
func unnest(table *tools.Table, tool *tools.Tool, args json.RawMessage) (_ json.RawMessage, wasNested bool) {
	var key, inner string
	named := false
	for _, m := range rawjson.Members(gjson.ParseBytes(args)) {
		text := rawjson.Text(gjson.Parse(m.Raw))
		mayHoldArguments := slices.Contains(argumentKeys, m.Key) || m.Key == tool.Name || m.Key == tool.OwnName
		switch {
		case mayHoldArguments && inner == "" && rawjson.IsObject(text):
			key = m.Key
			inner = text
		case m.Key == "type" && text == "function":
		case slices.Contains(nameKeys, m.Key) && table.Intended(text) == tool:
			named = true
		default:
			return args, false
		}
	}
	if inner == "" {
		return args, false
	}
	// A tool may really take "params", and one that declares nothing may take anything.
	declared := schema.Properties(tool.Schema)
	if slices.Contains(declared, key) || declared == nil && !named {
		return args, false
	}
	args, _ = unnest(table, tool, rawjson.Compact(inner))
	return args, true
}

var aboutArguments = textutil.Pattern(
	`(?i)invalid (?:tool )?(?:argument|param|input)|validation (?:error|failed)|` +
		`(?:missing|required|unexpected|unknown) (?:\w+ ){0,2}(?:argument|param|propert|field)|-32602|参数`)

// signatureAdvice returns the tool's signature if the failure seems to be about the arguments, and otherwise "".
func signatureAdvice(tool *tools.Tool, args json.RawMessage, result tools.Result) string {
	const longest = 2000
	if !result.Failed || result.Outcome != tools.Answered || tool.Schema == nil {
		return ""
	}
	if !aboutArguments().MatchString(textutil.Clip(result.String(), longest)) {
		compiled, err := schema.Compile(tool.Schema)
		if err != nil || compiled.Validate(args) == nil {
			return ""
		}
	}
	signature := textutil.Clip(schema.Signature(tool.Name, tool.Schema), longest)
	return "Call it like this (? marks what is optional): " + signature
}

package agent

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/tools/files"
)

// forModels returns the tools of our own file server, with the defaults that suit a model: it reads by line, and
// sees and edits a notebook as cells. A flow, or a call that the user types, gets the file as it is.
func forModels(served []*tools.Tool, folders []string) (list []*tools.Tool) {
	for _, tool := range served {
		switch tool.OwnName {
		case "read_file":
			tool = whenModelCalls(tool, func(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
				return readForModel(ctx, tool, call, folders)
			})
		case "edit_file":
			tool = whenModelCalls(tool, editForModel)
		}
		list = append(list, tool)
	}
	return list
}

func whenModelCalls(tool *tools.Tool, run func(context.Context, *tools.Tool, tools.Call) tools.Result) *tools.Tool {
	adapted := *tool
	adapted.Run = func(ctx context.Context, call tools.Call) tools.Result {
		if call.Author != tools.ByModel {
			return tool.Run(ctx, call)
		}
		return run(ctx, tool, call)
	}
	return &adapted
}

func readForModel(ctx context.Context, tool *tools.Tool, call tools.Call, folders []string) tools.Result {
	args := gjson.ParseBytes(call.Args)
	isRaw := args.Get("encoding").Str != "" || args.Get("offset").Int() != 0 || args.Get("limit").Int() != 0
	if !isRaw && args.Get("line").Int() == 0 {
		call.Args = withArgument(call.Args, "line", 1)
	}
	result := tool.Run(ctx, call)
	if result.Failed {
		return result
	}
	// The budget gives more room to a result that names its file. The executor adds how much of it is shown.
	for _, folder := range folders {
		path := args.Get("path").Str
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if file, exists := seen.Open(path, ""); exists && !strings.EqualFold(args.Get("encoding").Str, "base64") {
			result.Seen = []tools.Sighting{seen.None(file)}
			break
		}
	}
	return result
}

func editForModel(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	args := gjson.ParseBytes(call.Args)
	if files.IsNotebook(args.Get("path").Str) && args.Get("encoding").Str == "" && !args.Get("cells").Exists() {
		call.Args = withArgument(call.Args, "cells", true)
	}
	return tool.Run(ctx, call)
}

func withArgument(args json.RawMessage, name string, value any) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(args, &members) != nil || members == nil {
		return args // the tool says what is wrong
	}
	members[name] = rawjson.Encode(value)
	return rawjson.Encode(members)
}

package guard

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/diff"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// workspaceLines lays out a call of our own workspace as what it does: an action, a diff, and any other argument.
// It returns nil for any other call.
func (p *Policy) workspaceLines(tool *tools.Tool, args json.RawMessage) []ask.Line {
	p.mu.Lock()
	var read func(string) (string, error)
	if s := p.servers[tool.Server.Name]; s != nil {
		read = s.settings.ReadFile
	}
	p.mu.Unlock()
	action, rest := trace.Action(tool.OwnName, args)
	if read == nil || action == "" {
		return nil
	}
	lines := []ask.Line{{Kind: ask.Action, Text: action}}
	if tool.OwnName == "run_command" {
		if rest.Get("background").Type == gjson.True && !strings.Contains(action, "\n") {
			rest.Delete("background")
			action += " &"
		}
		lines = linesOf(ask.Quoted, action)
		lines[0].Kind = ask.Action
	}
	var change diff.Patch
	if tool.OwnName == "write_file" || tool.OwnName == "edit_file" {
		if current, err := read(gjson.GetBytes(args, "path").Str); err == nil {
			change = preview(tool.OwnName, p.redact(current), &rest)
		}
	}
	lines = append(lines, memberLines("", rest, 0)...)
	return append(lines, change.Lines()...)
}

// preview returns what a write would do to the file, and takes the arguments that it shows out of args.
// It returns "" if it cannot tell, and the arguments are then shown as they are.
func preview(tool, current string, args *rawjson.Object) diff.Patch {
	if content := args.Get("content"); tool == "write_file" && content.Type == gjson.String {
		args.Delete("content")
		return diff.Files(current, content.Str)
	}
	const maxPlaces = 20                                // past that, the one replacement is easier to judge
	withLF := strings.NewReplacer("\r\n", "\n").Replace // an edit keeps the file's line ends
	current = withLF(current)
	old := withLF(args.Get("old").Str)
	replacement := withLF(args.Get("new").Str)
	if tool != "edit_file" || old == "" || args.Get("cells").Bool() || args.Get("new").Type != gjson.String {
		return ""
	}
	count := strings.Count(current, old)
	if count == 0 || count > 1 && args.Get("all").Type != gjson.True || count > maxPlaces {
		return ""
	}
	args.Delete("old")
	args.Delete("new")
	return diff.Files(current, strings.ReplaceAll(current, old, replacement))
}

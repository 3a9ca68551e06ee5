package trace

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// A phrase is a verb, and the arguments that follow it. The verbs are a shell's, and so are not translated.
type phrase struct {
	verb    string
	objects []string
}

var phrases = map[string]phrase{
	"run_command":      {"$", []string{"command"}},
	"check_command":    {"check", []string{"id"}},
	"read_file":        {"read", []string{"path"}},
	"edit_file":        {"edit", []string{"path"}},
	"write_file":       {"write", []string{"path"}},
	"grep_files":       {"grep", []string{"pattern", "path", "glob"}},
	"search_files":     {"find", []string{"pattern"}},
	"list_directory":   {"ls", []string{"path"}},
	"append_file":      {"append", []string{"path"}},
	"move_file":        {"mv", []string{"source", "destination"}},
	"copy_file":        {"cp", []string{"source", "destination"}},
	"delete_file":      {"rm -r", []string{"path"}},
	"create_directory": {"mkdir", []string{"path"}},
	"get_file_info":    {"stat", []string{"path"}},
}

// Action says what a call of one of the workspace's own tools does, as in "edit args.go", and returns the arguments
// that it leaves unsaid. It returns "" for any other tool, and for arguments that could be read in two ways.
func Action(workspaceTool string, args json.RawMessage) (action string, rest rawjson.Object) {
	p, known := phrases[workspaceTool]
	if !known {
		return "", nil
	}
	rest = rawjson.Members(gjson.ParseBytes(args))
	if hasTwins(rest) {
		return "", nil
	}
	action = p.verb
	if workspaceTool == "check_command" && rest.Get("stop").Type == gjson.True {
		action = "stop"
		rest.Delete("stop")
	}
	for _, key := range p.objects {
		if text := rest.Get(key).Str; text != "" {
			action += " " + text
			rest.Delete(key)
		}
	}
	if line := rest.Get("line"); workspaceTool == "read_file" && line.Type == gjson.Number {
		action += ":" + line.Raw
		rest.Delete("line")
	}
	return action, rest
}

// hasTwins reports whether two keys are one to the server, which ignores their case.
func hasTwins(members rawjson.Object) bool {
	var keys []string
	for _, member := range members {
		keys = append(keys, strings.ToLower(strings.ToUpper(member.Key)))
	}
	slices.Sort(keys)
	return len(slices.Compact(keys)) < len(members)
}

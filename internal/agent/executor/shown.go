package executor

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/seen"
	"agentchat/internal/base/diff"
	"agentchat/internal/tools"
)

// This file finds what the user is shown of a call. None of it goes to the model.

// maxDiff is the most bytes of a diff that a chat keeps.
const maxDiff = 1 << 20

// workspaceName returns the tool's own name if its server is our workspace, and otherwise "".
func (f Files) workspaceName(tool *tools.Tool) string {
	if f.IsWorkspace == nil || tool.Server == nil || !f.IsWorkspace(tool.Server) {
		return ""
	}
	return tool.OwnName
}

// change returns what a call has done to the file that it names. Secrets go first, since a diff could cut one up.
func (f Files) change(c fileCall, before seen.File) diff.Patch {
	_, after, exists := c.target()
	old, isEdit := c.text([]string{"old"})
	var patch diff.Patch
	switch {
	case !exists:
	case before.IsText() && after.IsText():
		if before.Text != after.Text {
			patch = diff.Files(f.Secrets.Text(before.Text), f.Secrets.Text(after.Text))
		}
	case isEdit:
		patch = diff.Texts(f.Secrets.Text(old), f.Secrets.Text(c.args.Get("new").Str))
	case c.isEdit() || c.replacesFile():
		patch = diff.Remark("the file is too large for a diff, or is not text")
	}
	if len(patch) > maxDiff {
		end := strings.LastIndexByte(string(patch[:maxDiff]), '\n') + 1
		patch = patch[:end] + diff.Remark("the rest of the diff is too large to keep")
	}
	return patch
}

// commandOutput returns the result of a command as text, with its exit code first, or "" for another tool's.
func commandOutput(workspaceName string, whole tools.Result) string {
	if workspaceName != "run_command" && workspaceName != "check_command" {
		return ""
	}
	if code := gjson.GetBytes(whole.Structured, "exitCode"); code.Exists() { // as a flow gets it
		heading := strings.TrimSpace("exitCode: " + code.Raw + "\n" + whole.Text)
		return heading + "\n" + gjson.GetBytes(whole.Structured, "output").Str
	}
	return tools.Result{Structured: whole.Structured, Text: whole.Text}.String()
}

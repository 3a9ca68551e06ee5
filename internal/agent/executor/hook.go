package executor

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentchat/internal/tools"
)

// A Hook has a say in a model's calls that name files.
type Hook interface {
	// CheckReplace returns why content must not replace the old text of the file called name, or "".
	CheckReplace(ctx context.Context, name, old, content string) (objection string)
	// Amend returns the result that the model is given. paths are those among args.
	Amend(tool *tools.Tool, args json.RawMessage, paths []string, result tools.Result) tools.Result
}

// SetHook sets the hook for the turns that follow. It may be nil.
func (e *Executor) SetHook(hook Hook) { e.hook = hook }

// checkReplace returns j itself, or a failure in its place if the hook objects to it.
func (e *Executor) checkReplace(ctx context.Context, j job) job {
	c := e.files.callOf(j.tool, j.call.Args)
	if e.hook == nil || !c.replacesFile() {
		return j
	}
	name, file, exists := c.target()
	if !exists {
		return j
	}
	content, _ := c.text(contentArguments)
	if objection := e.hook.CheckReplace(ctx, name, file.Text, content); objection != "" {
		return j.holdBack(objection)
	}
	return j
}

func (e *Executor) amend(j job, result tools.Result) tools.Result {
	if e.hook == nil || j.isStandIn {
		return result
	}
	var paths []string
	for _, key := range pathArguments {
		if path := gjson.GetBytes(j.call.Args, key).Str; path != "" {
			paths = append(paths, path)
		}
	}
	return e.hook.Amend(j.tool, j.call.Args, paths, result)
}

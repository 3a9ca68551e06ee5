package executor

import (
	"context"

	"agentchat/internal/tools"
)

// A Hook has a say in a model's calls that name files.
type Hook interface {
	// CheckReplace returns why content must not replace the old text of the file called name, or "".
	CheckReplace(ctx context.Context, name, old, content string) (objection string)
	// Amend returns the result that the model is given. namesFile says that the call has a path.
	Amend(tool *tools.Tool, namesFile bool, result tools.Result) tools.Result
}

// SetHook sets the hook for the turns that follow. It may be nil.
func (e *Executor) SetHook(hook Hook) { e.hook = hook }

// checkReplace returns j itself, or a failure in its place if the hook objects to it.
func (e *Executor) checkReplace(ctx context.Context, j job) job {
	c := e.files.callOf(j.tool, j.call.Args)
	if e.hook == nil || !c.replacesFile() {
		return j
	}
	name, file, _ := c.target() // a new file has no text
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
	_, namesFile := e.files.callOf(j.tool, j.call.Args).text(pathArguments)
	return e.hook.Amend(j.tool, namesFile, result)
}

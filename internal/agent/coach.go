package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/agent/coach"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func newCoach(settings config.Resolved, flags ModelOptions) coach.Coach {
	return coach.Coach{
		TextCalls:    isTrue(settings.Model.TextCalls),
		Constrained:  isTrue(settings.Model.ConstrainedCalls),
		AllowRepeats: flags.MaxRepeats == 0,
	}
}

// coached puts the coach around model, and into the executor, for one turn.
func (c *Conversation) coached(model loop.Model) loop.Model {
	guide := newCoach(c.Model.settings, c.host.options.Model)
	guide.Ask = c.caller.Ask
	guide.Folder = c.host.env.Folder.Dir
	guide.Serves = func(tool *tools.Tool) bool { return c.serves(tool, guide.Folder) }
	guide.Changed = c.Disk.changedInTurn
	c.executor.SetHook(nil)
	if guide.Constrained {
		c.executor.SetHook(guide)
	}
	return guide.Wrap(model)
}

func (m *Model) isSmall() bool { return isTrue(m.settings.Model.ConstrainedCalls) }

// lookFirst shows a small model the working folder, with the message that opens its turn.
func (c *Conversation) lookFirst(ctx context.Context, m *loop.Message) {
	if !c.Model.isSmall() || c.host.options.Model.ToolChoice == "none" {
		return
	}
	offered, _ := c.host.Catalogue.Tools(ctx) // the turn reports the failure
	folder := c.host.env.Folder.Dir
	isHere := func(tool *tools.Tool) bool { return c.serves(tool, folder) }
	isElsewhere := func(tool *tools.Tool) bool { return !isHere(tool) }
	looker := coach.Looker{
		Folder:   folder,
		Tools:    slices.DeleteFunc(slices.Clone(offered), isElsewhere),
		Others:   slices.DeleteFunc(slices.Clone(offered), isHere),
		Call:     c.callUnasked,
		Sight:    c.executor.Attached,
		Messages: c.chat.Messages(),
	}
	m.Attachments = append(m.Attachments, looker.Look(ctx, m.Text)...)
}

// serves reports whether the server of tool was given that folder, and does not merely run in it.
func (c *Conversation) serves(tool *tools.Tool, folder string) bool {
	if tool.Server == nil {
		return false
	}
	folders := c.host.Catalogue.foldersOf(tool.Server)
	isGiven := len(folders) > 1 || tool.Server.OwnName == "agentchat"
	return isGiven && len(folders) > 0 && store.SameFile(folders[0], folder)
}

func (c *Conversation) callUnasked(ctx context.Context, tool *tools.Tool, args json.RawMessage) (tools.Result, bool) {
	call := tools.Call{ID: "look_" + strings.ToLower(rand.Text()[:6]), Args: args, Author: tools.ByModel}
	if !c.guard.WouldRun(tool, call) {
		return tools.Result{}, false
	}
	return c.executor.Run(ctx, tool, call), true
}

// withoutSmallSettings returns next without what was set for the small model in use, unless profile sets it too.
func (m *Model) withoutSmallSettings(next config.Resolved, profile config.Model) config.Resolved {
	if m.isSmall() || isTrue(m.settings.Model.TextCalls) {
		next.Model.ConstrainedCalls = profile.ConstrainedCalls
		next.Model.TextCalls = profile.TextCalls
		next.Model.MaxTokens = profile.MaxTokens
		next.Model.Temperature = profile.Temperature
	}
	return next
}

// sayIfIdle sets what happened beside a small model's answer, which may claim a change that it never made.
func (c *Conversation) sayIfIdle() {
	switch {
	case !c.Model.isSmall() || c.isNested || c.Disk.changedInTurn() != nil:
	case !c.executor.HasWritten():
		c.caller.Events.Sayf(trace.Note, "%s", locale.T("nothing was changed"))
	case c.host.Catalogue.workspace() != nil:
		c.caller.Events.Sayf(trace.Note, "%s", locale.T("no file was changed"))
	}
}

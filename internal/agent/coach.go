package agent

import (
	"agentchat/internal/agent/coach"
	"agentchat/internal/config"
	"agentchat/internal/loop"
)

func (e *Env) newCoach(settings config.Resolved, flags ModelOptions) coach.Coach {
	return coach.Coach{
		TextCalls:    isTrue(settings.Model.TextCalls),
		Constrained:  isTrue(settings.Model.ConstrainedCalls),
		Vision:       settings.Model.Vision,
		AllowRepeats: flags.MaxRepeats == 0,
		Folder:       e.Folder.Dir,
	}
}

// coached puts the coach around model, and into the executor, for one turn.
func (c *Conversation) coached(model loop.Model) loop.Model {
	guide := c.host.env.newCoach(c.Model.settings, c.host.options.Model)
	guide.Ask = c.caller.Ask
	c.executor.SetHook(nil)
	if guide.Constrained && guide.Folder != "" {
		c.executor.SetHook(guide)
	}
	return guide.Wrap(model)
}

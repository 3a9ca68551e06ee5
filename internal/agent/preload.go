package agent

import (
	"context"

	"agentchat/internal/loop"
)

// Preload has a small local model read its tools in the background, while the user types. No other method may be
// called until stop has returned.
func (c *Conversation) Preload(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.preload(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

func (c *Conversation) preload(ctx context.Context) {
	if c.Model.client == nil || !c.Model.client.GainsByPreload(ctx) {
		return
	}
	c.Model.askWindow()
	c.Model.learnWindow(ctx)
	messages := c.chat.Messages()
	_, err := c.budget.Offer(ctx, messages)
	if err != nil || c.budget.SearchTool() != "" { // past the budget, the question decides which tools are sent
		return
	}
	plan := c.plan(c.system())
	request := loop.Request{System: plan.Prefix.System, Tools: plan.Listed, Messages: c.Model.spellOut(messages)}
	c.Model.client.Preload(ctx, newCoach(c.Model.settings, c.host.options.Model).Guide(request))
}

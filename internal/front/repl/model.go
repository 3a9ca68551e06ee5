package repl

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/term"
)

// modelCommands are about the model, its window and its cost.
type modelCommands struct {
	voice
	Host         *agent.Host
	Conversation *agent.Conversation
}

func (c modelCommands) model(ctx context.Context, name string) error {
	if name == "" {
		return c.listModels(ctx)
	}
	if err := c.Conversation.Model.Switch(ctx, name); err != nil {
		return err
	}
	c.note("now using %s", name)
	if c.Conversation.Model.IsUnlisted(ctx) {
		c.note("the endpoint does not list %s; /model shows what it has", c.Conversation.Status().Model)
	}
	return nil
}

func (c modelCommands) listModels(ctx context.Context) error {
	if profiles := c.Conversation.Model.Profiles(); len(profiles) > 0 {
		c.say("profiles: %s", strings.Join(profiles, ", "))
	}
	if err := c.Conversation.Model.Need(); err != nil {
		return err
	}
	c.say("in use: %s", cmp.Or(c.Conversation.Status().Model, c.translate("none yet")))
	names, err := c.Conversation.Model.List(ctx)
	if err != nil {
		return err
	}
	c.say("the endpoint has: %s", strings.Join(names, ", "))
	return nil
}

func (c modelCommands) context(ctx context.Context, _ string) error {
	shares, window, err := c.Conversation.Window(ctx)
	if err != nil {
		return err
	}
	total := agent.Share{Label: "total"}
	for _, share := range shares {
		total.Bytes += share.Bytes
		total.Tokens += share.Tokens
	}
	full := float64(max(window, total.Tokens, 1))
	const besideBar = 50 // the other columns
	const thinnestBar = 6
	barWidth := 30
	if width := c.screen.Width(); width > 0 {
		barWidth = min(barWidth, width-besideBar)
	}
	var rows [][]string
	for _, share := range append(shares, total) {
		row := []string{c.translate(share.Label)}
		if barWidth >= thinnestBar {
			row = append(row, term.Bar(float64(share.Tokens)/full, barWidth))
		}
		size := fmt.Sprintf("%6.1f KB", float64(share.Bytes)/1000)
		rows = append(rows, append(row, size, fmt.Sprintf(c.translate("about %d tokens"), share.Tokens)))
	}
	c.screen.Table(rows)
	if window > 0 {
		c.say("the window holds %d tokens", window)
	}
	return nil
}

func (c modelCommands) usage(context.Context, string) error {
	usage, unpriced := c.Conversation.History.Usage()
	c.say("this chat: %s", usage)
	if usage.Input > 0 {
		c.say("%d%% of the input was cached", 100*usage.Cached/usage.Input)
	}
	if usage.Cost != nil && unpriced > 0 {
		c.say("the cost leaves out %s with no known price", c.counted(unpriced, "request"))
	}
	return nil
}

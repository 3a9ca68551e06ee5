package agent

import (
	"cmp"
	"context"
	"time"

	"agentchat/internal/agent/budget"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	windowWait    = 300 * time.Millisecond // the most that a request waits for the endpoint to tell its window
	maxWindowAsks = 3
)

// toldWindow is what the endpoint has said of the window of the model in use.
type toldWindow struct {
	tokens  int
	asks    int
	pending chan int // nil unless an answer is awaited
	waited  bool     // for that answer
}

// windowSize returns the model's window in tokens, or 0 if it is unknown.
func (c *Conversation) windowSize() int { return cmp.Or(c.settings.Model.ContextWindow, c.told.tokens) }

// fitModel tells the chat and the budget about the model in use. They forget what overflows of another taught them.
func (c *Conversation) fitModel() {
	window := c.windowSize()
	c.chat.SetWindow(window)
	c.chat.SetVision(c.settings.Model.Vision)
	flags := c.host.options.Model
	if !flags.ToolBudgetGiven {
		flags.ToolBudget = budget.ScaledDown(flags.ToolBudget, window)
	}
	if !flags.ResultBudgetGiven {
		flags.ResultBudget = budget.ScaledDown(flags.ResultBudget, window)
	}
	c.skillBudget = (flags.ToolBudget + 1) / 2
	c.budget.SetLimits(flags.ToolBudget, flags.ResultBudget)
}

// askWindow asks the endpoint in the background, if the window is unknown and it can tell.
func (c *Conversation) askWindow() {
	client := c.client
	if c.windowSize() > 0 || c.told.pending != nil || c.told.asks == maxWindowAsks || !client.TellsWindow() {
		return
	}
	answer := make(chan int, 1)
	c.told = toldWindow{asks: c.told.asks + 1, pending: answer}
	go func() { answer <- client.Window(context.Background()) }()
}

// learnWindow takes in the endpoint's answer. It waits briefly, and only once for each.
func (c *Conversation) learnWindow(ctx context.Context) {
	if c.told.pending == nil || c.told.waited && len(c.told.pending) == 0 {
		return
	}
	c.told.waited = true
	select {
	case c.told.tokens = <-c.told.pending:
		c.told.pending = nil
		if c.told.tokens > 0 {
			c.fitModel()
		}
	case <-time.After(windowWait):
	case <-ctx.Done():
	}
}

// A windowWatcher is the conversation's model. It asks for the window again after a reply, which has loaded the model.
type windowWatcher struct{ conversation *Conversation }

// Reply implements loop.Model.
func (w windowWatcher) Reply(ctx context.Context, request loop.Request, events trace.Sink) (*loop.Message, error) {
	c := w.conversation
	reply, err := c.client.Reply(ctx, request, events)
	if err != nil {
		return reply, err
	}
	reply.Usage = c.priced(reply.Usage)
	c.learnWindow(ctx)
	c.askWindow()
	if len(reply.Calls) > 0 { // their results must fit; an answer need not wait
		c.learnWindow(ctx)
	}
	return reply, nil
}

// toolSize is about how many bytes tool adds to a request of the model in use.
func (c *Conversation) toolSize(tool *tools.Tool) int {
	if c.client == nil {
		return tool.Size()
	}
	return c.client.ToolSize(tool)
}

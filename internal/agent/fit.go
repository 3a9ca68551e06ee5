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
func (m *Model) windowSize() int { return cmp.Or(m.settings.Model.ContextWindow, m.told.tokens) }

// fit tells the chat and the budget about the model in use. They forget what overflows of another taught them.
func (m *Model) fit() {
	window := m.windowSize()
	m.chat.SetWindow(window)
	m.chat.SetVision(m.settings.Model.Vision)
	flags := m.host.options.Model
	if !flags.ToolBudgetGiven {
		flags.ToolBudget = budget.ScaledDown(flags.ToolBudget, window)
	}
	if !flags.ResultBudgetGiven {
		m.budget.SetFileLimit(budget.ScaledDown(budget.DefaultFile, window))
		flags.ResultBudget = budget.ScaledDown(flags.ResultBudget, window)
	}
	m.skillBudget = (flags.ToolBudget + 1) / 2
	m.budget.SetLimits(flags.ToolBudget, flags.ResultBudget)
}

// askWindow asks the endpoint in the background, if the window is unknown and it can tell.
func (m *Model) askWindow() {
	client := m.client
	if m.windowSize() > 0 || m.told.pending != nil || m.told.asks == maxWindowAsks || !client.TellsWindow() {
		return
	}
	answer := make(chan int, 1)
	m.told = toldWindow{asks: m.told.asks + 1, pending: answer}
	go func() { answer <- client.Window(context.Background()) }()
}

// learnWindow takes in the endpoint's answer. It waits briefly, and only once for each.
func (m *Model) learnWindow(ctx context.Context) {
	if m.told.pending == nil || m.told.waited && len(m.told.pending) == 0 {
		return
	}
	m.told.waited = true
	select {
	case m.told.tokens = <-m.told.pending:
		m.told.pending = nil
		if m.told.tokens > 0 {
			m.fit()
		}
	case <-time.After(windowWait):
	case <-ctx.Done():
	}
}

// Reply implements loop.Model. It asks for the window again after a reply, which has loaded the model.
func (m *Model) Reply(ctx context.Context, request loop.Request, events trace.Sink) (*loop.Message, error) {
	request.Messages = m.spellOut(request.Messages)
	reply, err := m.client.Reply(ctx, request, events)
	if err != nil {
		return reply, err
	}
	reply.Usage = m.priced(reply.Usage)
	m.learnWindow(ctx)
	m.askWindow()
	if len(reply.Calls) > 0 { // their results must fit; an answer need not wait
		m.learnWindow(ctx)
	}
	return reply, nil
}

// toolSize is about how many bytes tool adds to a request of the model in use.
func (m *Model) toolSize(tool *tools.Tool) int {
	if m.client == nil {
		return tool.Size()
	}
	return m.client.ToolSize(tool)
}

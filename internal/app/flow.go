package app

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"time"

	"agentchat/internal/ask"
	"agentchat/internal/budget"
	"agentchat/internal/chat"
	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/flow"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A FlowHost is a Host that serves one flow.
type FlowHost struct {
	*Host
	Flow     *flow.Flow
	settings config.Resolved // only if a step is a prompt
	timeout  time.Duration
}

// OpenFlow starts the servers in the background.
func OpenFlow(ctx context.Context, env *Env, options Options, f *flow.Flow) (h *FlowHost, err error) {
	h = &FlowHost{Flow: f, timeout: options.Servers.ToolTimeout}
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, err
	}
	// The flow times its own calls, and a step may allow more than the flag does.
	options.Servers.ToolTimeout = max(h.timeout, f.LongestTimeout())
	options.Servers.Quiet = true
	options.Chat.NoSave = true
	h.Host, err = NewHost(env, options, Hooks{Transcript: func() string { return "There was no conversation: the flow " + f.Path + " asked." }})
	if err != nil {
		return nil, err
	}
	h.Start(servers)
	return h, nil
}

// Check holds the flow to the tools, and returns the options for running it.
func (h *FlowHost) Check(ctx context.Context) (flow.Options, error) {
	table, err := h.Table(ctx)
	if err != nil {
		return flow.Options{}, err
	}
	return flow.Options{Table: table, Call: h.call, Prompt: h.prompt, Events: h.Events, Timeout: h.timeout}, h.Flow.Check(table, h.Events)
}

// Prepare completes inputs, and opens the journal of a new run or of the last unfinished one.
func (h *FlowHost) Prepare(ctx context.Context, inputs flow.Inputs, resume bool) (journal *flow.Journal, err error) {
	if h.Flow.NeedsModel() {
		h.settings, err = h.Settings(ctx, h.options.Model.Model, h.options.Model.Profile)
		if err != nil {
			return nil, err
		}
		s, err := h.newSession()
		if err != nil {
			return nil, fault.WithHint(fmt.Errorf("the flow has a prompt step, and %w", err), fault.Hint(err))
		}
		s.models.client.Close()
	}
	if resume {
		journal, err = h.Flow.Resume(h.Paths.Flows(), inputs, h.Guard.Redact)
		if err != nil {
			return nil, err
		}
	}
	err = h.Complete(ctx, inputs)
	if err != nil && resume {
		journal.Close()
	}
	if err == nil && !resume {
		var others bool
		journal, others, err = h.Flow.Begin(h.Paths.Flows(), inputs, h.Guard.Redact)
		if others {
			h.Events.Sayf(trace.Note, "an earlier run of this file has not finished; without --resume, this one starts from the first step")
		}
	}
	if err != nil {
		return nil, err
	}
	h.Guard.Begin(journal.Notes(), journal.Note)
	for _, result := range journal.Flagged() { // or resuming would lift the suspension of --yes
		h.Guard.Rescan("a result from before the run was resumed", tools.Result{Structured: result})
	}
	return journal, nil
}

// Complete adds to inputs the defaults and the user's answers, and has the guard protect the secrets.
func (h *FlowHost) Complete(ctx context.Context, inputs flow.Inputs) error {
	var askFor func(name, description string, secret bool) (string, error)
	if h.Ask != nil {
		askFor = func(name, description string, secret bool) (string, error) {
			return h.Ask(ctx, ask.Question{Text: description, Prompt: name + ":", Secret: secret})
		}
	}
	err := h.Flow.Complete(inputs, askFor)
	for _, secret := range h.Flow.Secrets(inputs) {
		h.Guard.Conceal(secret)
	}
	return err
}

func (h *FlowHost) call(ctx context.Context, id string, tool *tools.Tool, args json.RawMessage) tools.Result {
	return budget.Announce(h.Events, id, tool, args)(tool.Run(ctx, tools.Call{Args: args}))
}

func (h *FlowHost) newSession() (*Session, error) {
	s := &Session{Host: h.Host}
	if err := s.use(h.settings); err != nil {
		return nil, err
	}
	return s, s.NeedModel()
}

// prompt runs one turn on a history of its own. The guard sees the whole flow as one turn.
func (h *FlowHost) prompt(ctx context.Context, _, text string) tools.Result {
	s, err := h.newSession()
	if err != nil {
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.NotSent)
	}
	defer s.models.client.Close()
	history := chat.New(s.chatOptions())
	defer history.Close()
	history.SetWindow(h.settings.ContextWindow)
	history.Add(&loop.Message{Role: loop.User, Text: h.Guard.Redact(text)})
	box := &watchedBox{Toolbox: s.newBox(history), host: h.Host}
	answer, err := s.newLoop(history, box, h.Events).Turn(ctx)
	switch {
	case err == nil:
		return tools.Result{Text: h.Guard.Redact(answer)}
	case box.wrote:
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.Unknown)
	}
	return tools.Failf("%s", fault.Explain(err))
}

// A watchedBox notes whether the model has called anything that may write.
type watchedBox struct {
	loop.Toolbox
	host  *Host
	wrote bool
}

func (b *watchedBox) Run(ctx context.Context, calls []loop.Call) iter.Seq2[loop.Call, tools.Result] {
	table, err := b.host.Table(ctx)
	b.wrote = b.wrote || err != nil || slices.ContainsFunc(calls, func(call loop.Call) bool {
		tool := table.Get(call.Name)
		return !budget.IsOwn(call) && (tool == nil || !tool.ReadOnly)
	})
	return b.Toolbox.Run(ctx, calls)
}

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"agentchat/internal/agent/chat"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/config"
	"agentchat/internal/front/flow"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A FlowRunner runs one flow, as a conversation whose calls come from the flow's steps.
type FlowRunner struct {
	flow         *flow.Flow
	host         *Host
	conversation *Conversation
	timeout      time.Duration   // of a step that sets none
	settings     config.Resolved // only if a step is a prompt
}

// FlowOptions are the flags of `flow run`.
type FlowOptions struct {
	Inputs, Rerun, Skip   []string
	Parallel              int
	Resume, Restart, Undo bool
}

// OpenFlow starts the servers in the background.
func OpenFlow(ctx context.Context, env *Env, options Options, f *flow.Flow) (*FlowRunner, error) {
	timeout := options.Servers.ToolTimeout
	// The flow times its own calls, and a step may allow more than the flag does.
	options.Servers.ToolTimeout = max(timeout, f.LongestTimeout())
	options.Servers.Quiet = true
	options.Model.clients = &sharedClients{}
	host, err := StartHost(ctx, env, options)
	if err != nil {
		return nil, err
	}
	if err := host.startFlowServers(ctx, f); err != nil {
		host.Close()
		return nil, err
	}
	conversation := host.Unsaved()
	conversation.caller.Transcript = func() string {
		return "There was no conversation: the flow " + f.Path + " asked."
	}
	return &FlowRunner{flow: f, host: host, conversation: conversation, timeout: timeout}, nil
}

// Check waits for the servers, and holds the flow to their tools.
func (r *FlowRunner) Check(ctx context.Context) error {
	if err := r.host.Ready(ctx); err != nil {
		return cmp.Or(r.flow.Err(), err)
	}
	table, err := r.host.catalogue.Table(ctx)
	if err != nil {
		return err
	}
	if err := r.flow.Check(table, r.host.env.Events); err != nil {
		return err
	}
	return r.refuseStandIns(table)
}

// refuseStandIns fails if a step would call a demo tool while a server, which may have one of that name, is missing.
func (r *FlowRunner) refuseStandIns(table *tools.Table) error {
	for _, name := range r.flow.ToolNames() {
		if tool, err := table.Find(name); err != nil || !tool.Sample {
			continue
		}
		for _, server := range r.host.Servers() {
			if server.Err != nil {
				err := fmt.Errorf("the demo tool %s may stand in for %s, which did not start", name, server.Name)
				return fault.Usage(err, "mend the server, or leave it out with --no-mcp-config")
			}
		}
		return r.host.env.NeedFolderServers(r.host.options.Servers)
	}
	return nil
}

// Plan describes the calls that Run would make.
func (r *FlowRunner) Plan(ctx context.Context, flags FlowOptions) (string, error) {
	inputs, options, err := r.prepare(ctx, flags)
	if err != nil {
		return "", err
	}
	if err := r.complete(ctx, inputs); err != nil {
		return "", err
	}
	return r.host.env.Secrets.Text(r.flow.Plan(inputs, options)), nil
}

// Run runs the flow, or the rest of its last unfinished run, and returns its outputs as JSON.
func (r *FlowRunner) Run(ctx context.Context, flags FlowOptions) (string, error) {
	inputs, options, err := r.prepare(ctx, flags)
	if err != nil {
		return "", err
	}
	if err := r.resolveModel(ctx); err != nil {
		return "", err
	}
	journal, err := r.openJournal(ctx, inputs, flags)
	if err != nil {
		return "", err
	}
	session := r.conversation.guard
	session.Begin(journal.Notes(), journal.Note)
	for _, result := range journal.Flagged() { // or resuming would lift the suspension of --yes
		session.Rescan("a result from before the run was resumed", tools.Result{Structured: result})
	}
	secrets := r.host.env.Secrets
	outputs, err := r.flow.Run(ctx, journal, options)
	if err != nil {
		return "", secrets.Error(err)
	}
	return secrets.Text(string(outputs)), r.conversation.Outcome(nil)
}

func (r *FlowRunner) prepare(ctx context.Context, flags FlowOptions) (flow.Inputs, flow.Options, error) {
	table, err := r.host.catalogue.Table(ctx)
	if err != nil {
		return nil, flow.Options{}, err
	}
	inputs, err := r.flow.Given(flags.Inputs)
	return inputs, flow.Options{
		Table:    table,
		Call:     r.call,
		Prompt:   r.prompt,
		Events:   r.host.env.Events,
		Timeout:  r.timeout,
		Parallel: flags.Parallel,
		Rerun:    flags.Rerun,
		Skip:     flags.Skip,
		Undo:     flags.Undo,
	}, err
}

// resolveModel fails before any step has run, if a step needs a model and there is none.
func (r *FlowRunner) resolveModel(ctx context.Context) (err error) {
	if !r.flow.NeedsModel() {
		return nil
	}
	flags := r.host.options.Model
	r.settings, err = r.host.env.Settings(ctx, flags.Settings, flags.Profile)
	if err != nil {
		return err
	}
	trial, err := r.promptConversation()
	if err != nil {
		return fault.WithHint(fmt.Errorf("the flow has a prompt step, and %w", err), fault.Hint(err))
	}
	trial.Close()
	return nil
}

// openJournal completes inputs, and opens the journal of a new run or of the last unfinished one.
func (r *FlowRunner) openJournal(ctx context.Context, inputs flow.Inputs, flags FlowOptions) (*flow.Journal, error) {
	env := r.host.env
	if flags.Resume {
		journal, err := r.flow.Resume(env.Paths.Flows(), inputs, env.Secrets.Text)
		if err != nil {
			return nil, err
		}
		if err := r.complete(ctx, inputs); err != nil {
			journal.Close()
			return nil, err
		}
		return journal, nil
	}
	if err := r.complete(ctx, inputs); err != nil {
		return nil, err
	}
	if flags.Restart {
		if err := r.flow.Abandon(env.Paths.Flows(), inputs); err != nil {
			return nil, err
		}
	}
	return r.flow.Begin(env.Paths.Flows(), inputs, env.Secrets.Text)
}

// complete adds to inputs the defaults and the user's answers, and has the secrets among them redacted.
func (r *FlowRunner) complete(ctx context.Context, inputs flow.Inputs) error {
	env := r.host.env
	var askFor func(name, description string, secret bool) (string, error)
	if env.Ask != nil {
		askFor = func(name, description string, secret bool) (string, error) {
			return env.Ask(ctx, ask.Question{Text: description, Prompt: name + ":", Secret: secret})
		}
	}
	err := r.flow.Complete(inputs, askFor)
	env.Secrets.Add(redact.SecretMark, r.flow.Secrets(inputs)...)
	return err
}

func (r *FlowRunner) call(ctx context.Context, id string, tool *tools.Tool, args json.RawMessage) tools.Result {
	return r.conversation.executor.Run(ctx, tool, tools.Call{ID: id, Args: args, Author: tools.ByScript})
}

// promptConversation has messages of its own and the flow's guard, which sees the whole flow as one turn.
func (r *FlowRunner) promptConversation() (*Conversation, error) {
	flowing := r.conversation
	c := &Conversation{host: r.host, options: flowing.options, caller: flowing.caller, guard: flowing.guard}
	if err := c.useModel(r.settings); err != nil {
		return nil, err
	}
	c.useChat(chat.New(c.chatOptions()))
	return c, c.NeedModel()
}

// prompt runs a prompt step.
func (r *FlowRunner) prompt(ctx context.Context, _, text string) tools.Result {
	c, err := r.promptConversation()
	if err != nil {
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.NotSent)
	}
	defer c.Close()
	secrets := r.host.env.Secrets
	c.chat.Add(&loop.Message{Role: loop.User, Text: secrets.Text(text)})
	answer, err := c.runLoop(ctx, r.host.options.Model.ToolChoice)
	switch {
	case err == nil:
		return tools.Result{Text: secrets.Text(answer)}
	case c.executor.MayHaveWritten():
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.Unknown)
	}
	return tools.Failf("%s", fault.Explain(err))
}

// Close stops the servers.
func (r *FlowRunner) Close() {
	r.host.Close()
	r.conversation.Close()
}

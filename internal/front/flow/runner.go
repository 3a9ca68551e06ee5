package flow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"agentchat/internal/agent"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/config"
	"agentchat/internal/tools"
)

// A Runner runs one flow, as a conversation whose calls come from the flow's steps.
type Runner struct {
	flow         *Flow
	host         *agent.Host
	env          *agent.Env
	options      agent.Options
	conversation *agent.Conversation
	timeout      time.Duration   // of a step that sets none
	settings     config.Resolved // only if a step is a prompt
}

// Flags are the flags of `flow run`.
type Flags struct {
	Inputs, Rerun, Skip   []string
	Parallel              int
	Resume, Restart, Undo bool
}

// Open starts the servers in the background.
func Open(ctx context.Context, env *agent.Env, options agent.Options, f *Flow) (*Runner, error) {
	timeout := options.Servers.ToolTimeout
	// The flow times its own calls, and a step may allow more than the flag does.
	options.Servers.ToolTimeout = max(timeout, f.LongestTimeout())
	options.Servers.Quiet = true
	host, err := agent.StartHost(ctx, env, options)
	if err != nil {
		return nil, err
	}
	if f.Err() == nil {
		err = host.Servers.StartListed(ctx, agent.ServerList{Path: f.Path, Entries: f.Servers})
	}
	r := &Runner{flow: f, host: host, env: env, options: options, timeout: timeout}
	if err == nil {
		transcript := func() string { return "There was no conversation: the flow " + f.Path + " asked." }
		caller := tools.Caller{Ask: env.Ask, Transcript: transcript}
		r.conversation, err = host.NewConversation(agent.ConversationOptions{Caller: caller, Chat: unsaved})
	}
	if err != nil {
		host.Close()
		return nil, err
	}
	return r, nil
}

var unsaved = agent.ChatOptions{NoSave: true}

// Check waits for the servers, and holds the flow to their tools.
func (r *Runner) Check(ctx context.Context) error {
	if err := r.host.Servers.Ready(ctx); err != nil {
		return cmp.Or(r.flow.Err(), err)
	}
	table, err := r.host.Catalogue.Table(ctx)
	if err != nil {
		return err
	}
	if err := r.flow.Check(table, r.env.Events); err != nil {
		return err
	}
	return r.refuseStandIns(table)
}

// refuseStandIns fails if a step would call a demo tool while a server, which may have one of that name, is missing.
func (r *Runner) refuseStandIns(table *tools.Table) error {
	for _, name := range r.flow.ToolNames() {
		if tool, err := table.Find(name); err != nil || !tool.Sample {
			continue
		}
		for _, server := range r.host.Servers.List() {
			if server.Err != nil {
				err := fmt.Errorf("the demo tool %s may stand in for %s, which did not start", name, server.Name)
				return fault.Usage(err, "mend the server, or leave it out with --no-mcp-config")
			}
		}
		return r.env.NeedFolderServers(r.options.Servers)
	}
	return nil
}

// Plan describes the calls that Run would make.
func (r *Runner) Plan(ctx context.Context, flags Flags) (string, error) {
	inputs, options, err := r.prepare(ctx, flags)
	if err != nil {
		return "", err
	}
	if err := r.complete(ctx, inputs); err != nil {
		return "", err
	}
	return r.flow.Plan(inputs, options), nil
}

// Run runs the flow, or the rest of its last unfinished run, and returns its outputs as JSON.
func (r *Runner) Run(ctx context.Context, flags Flags) (string, error) {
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
	r.conversation.Permissions.Resume(journal.Notes(), journal.Note, journal.Flagged())
	outputs, err := r.flow.Run(ctx, journal, options)
	if err != nil {
		return "", err
	}
	return string(outputs), r.conversation.Permissions.Outcome(nil)
}

func (r *Runner) prepare(ctx context.Context, flags Flags) (Inputs, Options, error) {
	table, err := r.host.Catalogue.Table(ctx)
	if err != nil {
		return nil, Options{}, err
	}
	inputs, err := r.flow.Given(flags.Inputs)
	return inputs, Options{
		Table:    table,
		Call:     r.call,
		Prompt:   r.prompt,
		Events:   r.env.Events,
		Timeout:  r.timeout,
		Parallel: flags.Parallel,
		Rerun:    flags.Rerun,
		Skip:     flags.Skip,
		Undo:     flags.Undo,
	}, err
}

// resolveModel fails before any step has run, if a step needs a model and there is none.
func (r *Runner) resolveModel(ctx context.Context) (err error) {
	if !r.flow.NeedsModel() {
		return nil
	}
	flags := r.options.Model
	r.settings, err = r.env.Settings(ctx, flags.Settings, flags.Profile)
	if err != nil {
		return err
	}
	if err := r.env.CheckModel(r.settings, flags); err != nil {
		return fault.WithHint(fmt.Errorf("the flow has a prompt step, and %w", err), fault.Hint(err))
	}
	return nil
}

// openJournal completes inputs, and opens the journal of a new run or of the last unfinished one.
func (r *Runner) openJournal(ctx context.Context, inputs Inputs, flags Flags) (*Journal, error) {
	env := r.env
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
func (r *Runner) complete(ctx context.Context, inputs Inputs) error {
	env := r.env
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

func (r *Runner) call(ctx context.Context, id string, tool *tools.Tool, args json.RawMessage) tools.Result {
	return r.conversation.Run(ctx, tool, tools.Call{ID: id, Args: args, Author: tools.ByScript})
}

// prompt runs a prompt step. It has messages of its own and the flow's guard, which sees the whole flow as one turn.
func (r *Runner) prompt(ctx context.Context, _, text string) tools.Result {
	options := agent.ConversationOptions{Within: r.conversation, Model: r.settings, Chat: unsaved}
	c, err := r.host.NewConversation(options)
	if err != nil {
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.NotSent)
	}
	defer c.Close()
	answer, err := c.Answer(ctx, text)
	switch {
	case err == nil:
		return tools.Result{Text: answer}
	case c.Status().MayHaveWritten:
		return tools.Failf("%s", fault.Explain(err)).WithOutcome(tools.Unknown)
	}
	return tools.Failf("%s", fault.Explain(err))
}

// Close stops the servers.
func (r *Runner) Close() {
	r.host.Close()
	r.conversation.Close()
}

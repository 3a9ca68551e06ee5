package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/config"
	"agentchat/internal/tools"
)

// A Tester carries out the cases of a test file, each run in a conversation of its own. It is a Performer.
type Tester struct {
	env      *agent.Env // with nobody to ask
	options  agent.Options
	servers  []config.Server
	given    map[string]bool            // the keys of the servers whose calls need no consent
	settings map[string]config.Resolved // by the name given to --model
	shared   *agent.Host                // for the cases that have no files; it starts with the first of them
	started  bool
}

// OpenTester settles the servers and, if a case needs one, the models. It starts nothing.
func OpenTester(
	ctx context.Context, env *agent.Env, options agent.Options, s *Suite, models []string,
) (*Tester, error) {
	options.Servers.Listed = agent.ServerList{Path: s.Path, Entries: s.Servers}
	options.Servers.AnswersSampling = s.AnswersSampling()
	options.Servers.Quiet = true
	options.Servers.Sampling = true
	unattended := *env
	unattended.Ask = nil
	t := &Tester{env: &unattended, options: options, settings: map[string]config.Resolved{}}
	err := t.chooseServers(ctx, env, s)
	if err != nil {
		return nil, err
	}
	if err := t.trustFlows(ctx, env, s); err != nil {
		return nil, err
	}
	t.shared, err = agent.NewHost(t.env, t.options)
	if err != nil {
		return nil, err
	}
	if !s.NeedsModel() {
		return t, nil
	}
	if len(models) == 0 {
		models = []string{""}
	}
	for _, name := range models {
		if err := t.resolveModel(ctx, env, name); err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

func (t *Tester) resolveModel(ctx context.Context, env *agent.Env, name string) error {
	flags := t.options.Model
	flags.Settings.Name = name
	settings, err := env.Settings(ctx, flags.Settings, flags.Profile)
	if err != nil {
		return err
	}
	if settings.Model.BaseURL == "" {
		return fault.Usage(fmt.Errorf("a case has a prompt, and %w", agent.ErrNoModel), fault.Hint(agent.ErrNoModel))
	}
	if err := env.CheckModel(settings, flags); err != nil {
		return err
	}
	t.settings[name] = settings
	return nil
}

// Perform implements Performer.
func (t *Tester) Perform(ctx context.Context, trial Trial) Observation {
	host := t.shared
	var err error
	switch list := t.flowServers(trial.Case); {
	case trial.Dir != "":
		host, err = t.startIn(trial.Dir)
	case len(list.Entries) > 0:
		host, err = t.startWith(ctx, list)
	case !t.started:
		t.started = true
		host.Servers.Start(t.servers)
	}
	if err != nil {
		return Observation{Err: err}
	}
	if host != t.shared {
		defer host.Close()
	}
	if err := host.Servers.Ready(ctx); err != nil {
		return Observation{Err: cmp.Or(startFailure(host), err)}
	}
	return t.observe(ctx, host, trial)
}

// startFailure returns why the servers that the test needs are not running.
func startFailure(host *agent.Host) (err error) {
	for _, server := range host.Servers.List() {
		if server.Required {
			err = errors.Join(err, server.Err)
		}
	}
	return err
}

func (t *Tester) observe(ctx context.Context, host *agent.Host, trial Trial) Observation {
	o := &observer{show: t.env.Events, answers: trial.Case.Answers}
	options := agent.ConversationOptions{Caller: o.caller(), Chat: agent.ChatOptions{NoSave: true}}
	if trial.Case.needsModel() {
		options.Model = t.settings[trial.Model]
	}
	c, err := host.NewConversation(options)
	if err != nil {
		return Observation{Err: err}
	}
	defer c.Close()
	o.useModel = c.Model.Sample

	began := time.Now()
	switch tested := trial.Case; {
	case tested.Tool != "":
		err = t.callTested(ctx, host, c, tested, o)
	case tested.Resource != "":
		readResource(ctx, c, tested, o)
	case tested.GetPrompt != "":
		getPrompt(ctx, host, c, tested, o)
	case tested.Flow != "":
		err = t.runFlow(ctx, host, c, trial, o)
	default:
		err = sendPrompts(ctx, c, tested, o)
	}
	if c.Permissions.Outcome(nil) != nil {
		o.mistake("the guard refused a call or withheld a tool (--fail-on-refusal)")
	}
	o.checkAnswersUsed()
	seen := o.observation()
	seen.Elapsed = time.Since(began)
	seen.Err = err
	status := c.Status()
	seen.Model = status.Model
	seen.Usage = status.Usage
	return seen
}

func (t *Tester) callTested(
	ctx context.Context, host *agent.Host, c *agent.Conversation, tested *Case, o *observer,
) error {
	table, err := host.Catalogue.Table(ctx)
	if err != nil {
		return err
	}
	tool, err := table.Find(tested.Tool)
	if err != nil {
		o.mistake(err.Error() + "; `agentchat mcp list` shows the names")
		return nil
	}
	c.Run(ctx, tool, tools.Call{ID: "test", Args: tested.Args, Author: t.authorFor(host, tool)})
	return nil
}

// sendPrompts returns an error only if it is not the model's doing.
func sendPrompts(ctx context.Context, c *agent.Conversation, tested *Case, o *observer) error {
	for _, prompt := range tested.Prompts {
		answer, err := c.Answer(ctx, prompt)
		o.answered(prompt, answer)
		if errors.Is(err, agent.ErrGaveUp) {
			o.mistake(err.Error())
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close stops the servers.
func (t *Tester) Close() { t.shared.Close() }

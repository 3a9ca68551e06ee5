package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/config"
	"agentchat/internal/front/suite"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// A Tester carries out the cases of a test file, each run in a conversation of its own. It is a suite.Performer.
type Tester struct {
	env      *Env // with nobody to ask
	options  Options
	servers  []config.Server
	given    map[string]bool            // the keys of the servers whose calls need no consent
	settings map[string]config.Resolved // by the name given to --model
	shared   *Host                      // for the cases that have no files; it starts with the first of them
	started  bool
}

// OpenTester settles the servers and, if a case needs one, the models. It starts nothing.
func OpenTester(ctx context.Context, env *Env, options Options, s *suite.Suite, models []string) (*Tester, error) {
	options.Servers.suite = s
	options.Servers.Quiet = true
	options.Model.clients = &sharedClients{}
	options.Servers.Sampling = true
	unattended := *env
	unattended.Ask = nil
	t := &Tester{env: &unattended, options: options, settings: map[string]config.Resolved{}}
	err := t.chooseServers(ctx, env, s)
	if err != nil {
		return nil, err
	}
	t.shared, err = NewHost(t.env, t.options)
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

func (t *Tester) resolveModel(ctx context.Context, env *Env, name string) error {
	flags := t.options.Model
	flags.Settings.Name = name
	settings, err := env.Settings(ctx, flags.Settings, flags.Profile)
	if err != nil {
		return err
	}
	if settings.Model.BaseURL == "" {
		return fault.Usage(fmt.Errorf("a case has a prompt, and %w", ErrNoModel), fault.Hint(ErrNoModel))
	}
	client, err := env.newClient(settings, flags)
	if err != nil {
		return err
	}
	client.Close()
	t.settings[name] = settings
	return nil
}

// Perform implements suite.Performer.
func (t *Tester) Perform(ctx context.Context, trial suite.Trial) suite.Observation {
	host := t.shared
	if trial.Dir != "" {
		var err error
		host, err = t.startIn(trial.Dir)
		if err != nil {
			return suite.Observation{Err: err}
		}
		defer host.Close()
	} else if !t.started {
		t.started = true
		host.Start(t.servers)
	}
	if err := host.Ready(ctx); err != nil {
		return suite.Observation{Err: cmp.Or(startFailure(host), err)}
	}
	return t.observe(ctx, host, trial)
}

// startFailure returns why the servers that the test needs are not running.
func startFailure(host *Host) (err error) {
	for _, server := range host.bridge.Servers() {
		if server.Spec.Required {
			err = errors.Join(err, server.Status().Err)
		}
	}
	return err
}

func (t *Tester) observe(ctx context.Context, host *Host, trial suite.Trial) suite.Observation {
	o := &observer{show: t.env.Events, answers: trial.Case.Answers}
	options := ConversationOptions{Events: o.event, Chat: ChatOptions{NoSave: true}}
	if trial.Case.Tool == "" {
		options.Model = t.settings[trial.Model]
	}
	c, err := host.NewConversation(options)
	if err != nil {
		return suite.Observation{Err: err}
	}
	defer c.Close()
	o.attach(c.caller)

	began := time.Now()
	if trial.Case.Tool == "" {
		err = c.sendPrompts(ctx, trial.Case, o)
	} else {
		err = t.callTested(ctx, c, trial.Case, o)
	}
	if c.Outcome(nil) != nil {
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

func (t *Tester) callTested(ctx context.Context, c *Conversation, tested *suite.Case, o *observer) error {
	table, err := c.host.catalogue.Table(ctx)
	if err != nil {
		return err
	}
	tool, err := table.Find(tested.Tool)
	if err != nil {
		o.mistake(err.Error() + "; `agentchat mcp list` shows the names")
		return nil
	}
	c.executor.Run(ctx, tool, tools.Call{ID: "test", Args: tested.Args, Author: t.authorFor(c.host, tool)})
	return nil
}

// sendPrompts returns an error only if it is not the model's doing.
func (c *Conversation) sendPrompts(ctx context.Context, tested *suite.Case, o *observer) error {
	for _, prompt := range tested.Prompts {
		answer, err := c.answer(ctx, func() error {
			return c.add(ctx, Input{}, &loop.Message{Role: loop.User, Text: prompt})
		})
		o.answered(answer)
		noAnswer := errors.Is(err, loop.ErrNoAnswer) || errors.Is(err, loop.ErrIncomplete)
		if noAnswer || err != nil && c.executor.Err() != nil {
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

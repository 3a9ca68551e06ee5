package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/front/repl"
	"agentchat/internal/trace"
)

// A chatRun is the root command: a chat, or the one turn of -p.
type chatRun struct {
	invocation
	prompt  string
	schema  string // the file of --schema
	noStdin bool
	auto    *bool // nil leaves it to the config file

	given   []givenFlag // with those that a resumed chat has brought back
	visited []string    // the chats that /resume opened without their own servers or endpoint
}

// once runs the one turn of -p.
func (c *chatRun) once(ctx context.Context) error {
	wanted, err := c.answerSchema()
	if err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	if err := c.chooseAuto(); err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	c.rememberSetup()
	host, conversation, err := agent.Open(ctx, c.env, c.options)
	if err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	defer conversation.Close()
	defer host.Close()
	defer c.terminal.Close() // before the servers do, so that the result stays the last event
	if err := conversation.Model.Need(); err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	input, err := c.message(ctx)
	if err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	if err := c.ready(ctx, host); err != nil {
		return c.failBeforeTurn(ctx, err)
	}
	if wanted != nil {
		c.terminal.Screen.OnlyValue()
		return conversation.Permissions.Outcome(conversation.SendForValue(ctx, input, wanted))
	}
	return conversation.Permissions.Outcome(conversation.Send(ctx, input))
}

// chooseAuto lets --auto win over the config file, whose setting is only for runs that have a workspace.
func (c *chatRun) chooseAuto() error {
	hasWorkspace := c.env.UsesWorkspace(c.options.Servers)
	if c.auto == nil {
		c.options.Guard.Auto = c.env.File.Auto && hasWorkspace
		return nil
	}
	if *c.auto && !hasWorkspace {
		return fault.Usage(errors.New("--auto needs a workspace"), "add -w, to let the model work in this folder")
	}
	c.options.Guard.Auto = *c.auto
	return nil
}

// answerSchema returns the schema of --schema, or nil.
func (c *chatRun) answerSchema() (*agent.AnswerSchema, error) {
	if c.schema == "" {
		return nil, nil
	}
	return agent.LoadAnswerSchema(c.schema)
}

// failBeforeTurn ends the events with a failed result, as a turn would have.
func (c *chatRun) failBeforeTurn(ctx context.Context, err error) error {
	if ctx.Err() == nil && !errors.Is(err, agent.ErrReported) {
		c.env.Events.Report(trace.Error, err)
	}
	c.env.Events(trace.Event{Type: trace.Result, Failed: true})
	return errors.Join(agent.ErrReported, err)
}

// message joins the text of -p and what is piped in.
func (c *chatRun) message(ctx context.Context) (input agent.Input, err error) {
	if !c.noStdin {
		piped, err := c.terminal.Piped(ctx)
		if err != nil {
			return agent.Input{}, err
		}
		input = agent.Input{Text: piped.Text, Image: piped.Image}
	}
	input.Typed = c.prompt
	input.HasData = c.prompt != "" && input.Text != ""
	input.Text = strings.Trim(c.prompt+"\n\n"+input.Text, "\n")
	if strings.TrimSpace(input.Text) == "" && input.Image == nil {
		return agent.Input{}, fault.Usage(errors.New("the prompt is empty"), "give -p some text, or pipe some in")
	}
	return input, nil
}

// chat runs the lines that are typed or piped in.
func (c *chatRun) chat(ctx context.Context, flags *pflag.FlagSet) error {
	defer locale.EnterChat()()
	c.options.Chat.Typed = c.terminal.Interactive()
	if c.terminal.Interactive() {
		if err := c.restoreSetup(flags); err != nil {
			return err
		}
	}
	if err := c.chooseAuto(); err != nil {
		return err
	}
	c.rememberSetup()
	c.options.Servers.Background = true
	c.options.Servers.Watched = len(c.watched) > 0
	c.options.Guard.NoPin = c.options.Guard.NoPin || c.options.Servers.Watched
	host, conversation, err := agent.Open(ctx, c.env, c.options)
	if err != nil {
		return err
	}
	defer conversation.Close()
	defer host.Close()
	host.Servers.Heal()
	stopWatching, err := c.restartOnChange(ctx, host)
	if err != nil {
		return err
	}
	defer stopWatching()
	chat := &repl.Chat{
		Terminal:     c.terminal,
		Host:         host,
		Conversation: conversation,
		Events:       c.env.Events,
		Version:      version,
		Opening:      c.prompt,
		Redact:       c.env.Secrets.Text,
		Resume:       conversation.Resume,
	}
	if !c.terminal.Interactive() {
		return conversation.Permissions.Outcome(chat.RunPiped(ctx))
	}
	c.releaseInterrupt()
	chat.Resume = func(name string) error { return c.resumeWithin(conversation, name) }
	if !c.options.Chat.NoSave {
		chat.HistoryFile = c.env.Paths.History()
	}
	go func() { _, _ = host.Catalogue.Tools(ctx) }() // so that warnings about tools come before the first message
	err = chat.Run(ctx)
	c.sayHowToResume(conversation, c.given)
	return conversation.Permissions.Outcome(err)
}

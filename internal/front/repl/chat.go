// Package repl is the chat: it reads messages and slash commands until the user leaves.
package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/term"
	"agentchat/internal/trace"
)

var (
	errExit           = errors.New("exit")
	errUnknownCommand = errors.New("unknown command")
)

// A Chat reads messages and commands until the user leaves. What each does is up to the host and the conversation.
type Chat struct {
	Terminal     *term.Terminal
	Host         *agent.Host
	Conversation *agent.Conversation
	Events       trace.Sink
	Version      string
	Opening      string                  // the first message of Run, or ""
	HistoryFile  string                  // "" keeps no typed lines
	Redact       func(string) string     // keeps secrets out of that file
	Resume       func(name string) error // goes on with a saved chat

	voice
	menu *menu
}

func (c *Chat) open() {
	c.voice = voice{c.Terminal.Screen, c.Events}
	c.menu = newMenu(c)
}

// RunPiped runs the piped lines. It goes on after a turn that fails, and returns the first such failure.
func (c *Chat) RunPiped(ctx context.Context) (failure error) {
	if err := c.Host.Servers.Ready(ctx); err != nil {
		return err
	}
	c.open()
	next := c.Terminal.PipedLines()
	for {
		l, err := next(ctx)
		if err == nil {
			err = c.handle(ctx, l)
		}
		switch {
		case errors.Is(err, io.EOF) && !errors.Is(err, agent.ErrReported), errors.Is(err, errExit):
			return failure
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, agent.ErrReported):
			failure = cmp.Or(failure, err)
		case err != nil:
			return err
		}
	}
}

// Run runs the interactive chat. Ctrl-C or Esc cancels only the turn in progress.
func (c *Chat) Run(ctx context.Context) error {
	c.open()
	prompt := c.Terminal.Prompt(term.PromptOptions{
		HistoryFile: c.HistoryFile,
		Redact:      c.Redact,
		Complete:    c.menu.complete,
		Find:        findFiles,
		Attaches:    attaches,
		OnlyLooks:   c.menu.onlyLooks,
	})
	defer prompt.Close()
	c.Conversation.SteerWith(func(ctx context.Context) (inputs []agent.Input) {
		for _, l := range prompt.Steering(ctx) {
			inputs = append(inputs, c.input(l))
		}
		return inputs
	})
	c.screen.NumberCalls()
	c.greet()
	c.sendOpening(ctx, prompt)
	stopPreload := c.Conversation.Preload(ctx)
	for {
		l, err := prompt.Next(ctx)
		stopPreload()
		if err == nil {
			err = c.handleInterruptibly(ctx, prompt, l)
		}
		switch {
		case errors.Is(err, agent.ErrReported):
		case errors.Is(err, term.ErrInterrupt):
			if l.Typed == "" {
				c.note("Ctrl-D or /exit leaves")
			}
		case errors.Is(err, io.EOF), errors.Is(err, errExit):
			return nil
		case err != nil:
			return err
		}
	}
}

// sendOpening sends it as -p would. It was not typed here, so it runs no command and attaches no file.
func (c *Chat) sendOpening(ctx context.Context, prompt *term.Prompt) {
	if c.Opening == "" {
		return
	}
	c.screen.Echo(c.Opening)
	cancelled, _ := prompt.During(ctx, func(turn context.Context) error { // a turn reports its own failure
		defer c.screen.Busy("working")()
		return c.Conversation.Send(turn, agent.Input{Text: c.Opening, Typed: c.Opening})
	})
	if cancelled {
		c.note("cancelled")
	}
}

func (c *Chat) greet() {
	if err := c.Conversation.Model.Need(); err != nil {
		c.Events.Report(trace.Warning, err)
		c.note("agentchat %s. /help lists the commands.", c.Version)
		return
	}
	status := c.Conversation.Status()
	model := cmp.Or(status.Model, c.translate("the endpoint's model"))
	c.note("agentchat %s with %s. /help lists the commands.", c.Version, model)
	if c.Host.Catalogue.HasDemoTools() {
		c.note(`The built-in tools are samples; "demoTools": false in the config removes them.`)
	}
	if status.Messages > 0 {
		c.recap(c.Conversation)
	}
}

func (c *Chat) handleInterruptibly(ctx context.Context, prompt *term.Prompt, l term.Line) error {
	cancelled, err := prompt.During(ctx, func(turn context.Context) error { return c.handle(turn, l) })
	c.Conversation.History.SaveSetup() // /model and /mcp change it
	if cancelled {
		c.note("cancelled")
	}
	return err
}

// handle runs one message or command. Its error is errExit or wraps agent.ErrReported.
func (c *Chat) handle(ctx context.Context, l term.Line) error {
	if strings.TrimSpace(l.Text) == "" {
		return nil
	}
	defer c.screen.Busy("working")()
	name, args, isCommand := l.Command()
	var err error
	switch shell := c.shellCommand(l); {
	case shell != "":
		err = c.runShell(ctx, shell)
	case isCommand:
		err = c.runLine(ctx, name, args, l)
	default:
		return c.Conversation.Send(ctx, c.input(l))
	}
	if err == nil || errors.Is(err, errExit) || errors.Is(err, agent.ErrReported) {
		return err
	}
	if ctx.Err() == nil {
		c.Events.Report(trace.Error, err)
	}
	if errors.Is(err, errUnknownCommand) {
		return nil
	}
	return errors.Join(agent.ErrReported, err)
}

// runLine runs a line that begins with /name: one of our commands or, failing that, a server's prompt or a skill.
func (c *Chat) runLine(ctx context.Context, name, args string, l term.Line) error {
	if command, found := c.menu.find(name); found {
		return command.run(ctx, args)
	}
	prompt, err := c.Host.Catalogue.FindPrompt(ctx, name)
	if err != nil { // the servers' skills are known once the guard has seen them
		_, _ = c.Host.Catalogue.Table(ctx) // it fails only when ctx ends
	}
	if skill, found := c.menu.skillCommands().Get(name); found && err != nil {
		input := c.input(l)
		input.Text = args
		return c.Conversation.SendSkill(ctx, skill, input)
	}
	if errors.Is(err, agent.ErrNoPrompt) {
		return fault.WithHint(fmt.Errorf("%w /%s", errUnknownCommand, name), "/help lists the commands")
	}
	if err != nil {
		return err
	}
	words, err := textutil.SplitWords(args)
	if err != nil { // the quote is an apostrophe
		words = strings.Fields(args)
	}
	return c.Conversation.SendPrompt(ctx, prompt, words)
}

package repl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

var (
	errExit           = errors.New("exit")
	errUnknownCommand = errors.New("unknown command")
)

// A Chat reads messages and commands until the user leaves. What each does is up to the host and the conversation.
type Chat struct {
	Terminal     *Terminal
	Host         *agent.Host
	Conversation *agent.Conversation
	Events       trace.Sink
	Version      string
	HistoryFile  string              // "" keeps no typed lines
	Redact       func(string) string // keeps secrets out of that file
}

// RunPiped runs the piped lines. It goes on after a turn that fails, and returns the first such failure.
func (c *Chat) RunPiped(ctx context.Context) (failure error) {
	if err := c.Host.Ready(ctx); err != nil {
		return err
	}
	next := c.Terminal.pipedLines()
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
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	past := history{c.HistoryFile, c.Terminal.editor(), c.Redact}
	past.load()
	c.Conversation.SteerWith(c.steering(past))
	c.Terminal.Screen.numberCalls()
	c.greet()
	stopPreload := c.Conversation.Preload(ctx)
	for {
		l, err := c.nextMessage(ctx, past)
		stopPreload()
		if err == nil {
			err = c.handleInterruptibly(ctx, interrupts, l)
		}
		switch {
		case errors.Is(err, agent.ErrReported):
		case errors.Is(err, errInterrupt):
			if l.typed == "" {
				c.note("Ctrl-D or /exit leaves")
			}
		case errors.Is(err, io.EOF), errors.Is(err, errExit):
			return nil
		case err != nil:
			return err
		}
	}
}

func (c *Chat) greet() {
	if err := c.Conversation.NeedModel(); err != nil {
		c.Events.Report(trace.Warning, err)
		c.note("agentchat %s. /help lists the commands.", c.Version)
		return
	}
	status := c.Conversation.Status()
	model := cmp.Or(status.Model, c.translate("the endpoint's model"))
	c.note("agentchat %s with %s. /help lists the commands.", c.Version, model)
	if c.Host.HasDemoTools() {
		c.note(`The built-in tools are samples; "demoTools": false in the config removes them.`)
	}
	if status.Messages > 0 {
		count := c.counted(status.Messages, "message")
		c.note("resumed after %s; the last: %s", count, textutil.Brief(status.LastText, 200))
	}
}

// readMessage reads lines until one does not end in a backslash.
func (c *Chat) readMessage(ctx context.Context, past history) (message line, _ error) {
	request := lineRequest{
		prompt:   c.Terminal.Screen.prompt(),
		draft:    c.Terminal.editor().ahead.takeDraft(),
		message:  true,
		complete: func(typed string) (string, []string) { return c.complete(ctx, typed) },
	}
	for {
		l, err := c.Terminal.editor().read(ctx, request)
		if err != nil {
			return l, err
		}
		if !continues(l.typed) {
			message.typed += l.typed
			message.text += l.text
			break
		}
		message.typed += strings.TrimRight(l.typed[:len(l.typed)-1], " ") + string(newlineMark)
		message.text += strings.TrimRight(l.text[:len(l.text)-1], " ") + "\n"
		request.prompt = "… "
		request.draft = ""
	}
	if strings.TrimSpace(message.typed) != "" {
		past.add(message)
	}
	return message, nil
}

func (c *Chat) handleInterruptibly(ctx context.Context, interrupts <-chan os.Signal, l line) error {
	turn, cancel := context.WithCancel(ctx)
	defer cancel()
	c.Terminal.setInterrupt(cancel)
	select {
	case <-interrupts: // from before this turn
	default:
	}
	go func() {
		select {
		case <-interrupts:
			cancel()
		case <-turn.Done():
		}
	}()
	ahead := c.Terminal.editor().ahead
	stop := ahead.listen(turn, cancel)
	err := c.handle(turn, l)
	stop()
	if turn.Err() != nil {
		ahead.unsend() // the user said stop, so no message goes out by itself
		c.note("cancelled")
	}
	return err
}

// handle runs one message or command. Its error is errExit or wraps agent.ErrReported.
func (c *Chat) handle(ctx context.Context, l line) error {
	if strings.TrimSpace(l.text) == "" {
		return nil
	}
	defer c.Terminal.Screen.Busy("working")()
	name, args, isCommand := l.command()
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

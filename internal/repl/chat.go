package repl

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/app"
	"agentchat/internal/textutil"
	"agentchat/internal/trace"
)

var (
	errExit           = errors.New("exit")
	errUnknownCommand = errors.New("unknown command")
)

// A chat reads messages and commands until the user leaves.
type chat struct {
	*Terminal
	session *app.Session
}

// Script runs the piped lines. It goes on after a turn that fails, and returns the first such failure.
func (t *Terminal) Script(ctx context.Context, session *app.Session) (failure error) {
	c := chat{t, session}
	if err := session.Ready(ctx); err != nil {
		return err
	}
	for next := t.pipedLines(); ; {
		l, err := next(ctx)
		if err == nil {
			err = c.handle(ctx, l)
			if errors.Is(err, app.ErrReported) {
				failure = cmp.Or(failure, err)
				err = nil
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, errExit) {
			return failure
		} else if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
}

// Chat runs the interactive chat. Ctrl-C cancels only the turn in progress. historyFile may be "".
func (t *Terminal) Chat(ctx context.Context, session *app.Session, historyFile string) error {
	c := chat{t, session}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	past := history{historyFile, t.editor(), session.Guard.Redact}
	past.load()
	c.greet()
	for {
		l, err := c.readMessage(ctx, past)
		switch {
		case errors.Is(err, errInterrupt):
			if l.typed == "" {
				session.Events.Sayf(trace.Note, "Ctrl-D or /exit leaves")
			}
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case errors.Is(c.interruptible(ctx, interrupts, l), errExit):
			return nil
		}
	}
}

func (c chat) greet() {
	s := c.session
	if err := s.NeedModel(); err != nil {
		s.Events.Report(trace.Warning, err)
		s.Events.Sayf(trace.Note, "agentchat %s. /help lists the commands.", s.Version)
		return
	}
	s.Events.Sayf(trace.Note, "agentchat %s with %s. /help lists the commands.", s.Version, cmp.Or(s.Model().Name(), "the endpoint's model"))
	if messages := s.Chat.Messages(); len(messages) > 0 {
		s.Events.Sayf(trace.Note, "resumed after %s; the last: %s", textutil.Count(len(messages), "message"), textutil.Brief(messages[len(messages)-1].Text, 200))
	}
}

// readMessage reads lines until one does not end in a backslash.
func (c chat) readMessage(ctx context.Context, past history) (message line, _ error) {
	request := lineRequest{prompt: c.errPalette.Paint(">", color.FgGreen, color.Bold) + " ", complete: func(typed string) (string, []string) {
		return c.complete(ctx, typed)
	}}
	for {
		l, err := c.editor().read(ctx, request)
		if err != nil {
			return l, err
		}
		// A backslash that ends a word is left alone, since it may end a Windows path.
		if l.typed != `\` && !strings.HasSuffix(l.typed, ` \`) {
			message = (line{message.typed + l.typed, message.text + l.text})
			if strings.TrimSpace(message.typed) != "" {
				past.add(message)
			}
			return message, nil
		}
		message.typed += strings.TrimRight(l.typed[:len(l.typed)-1], " ") + string(newlineMark)
		message.text += strings.TrimRight(l.text[:len(l.text)-1], " ") + "\n"
		request.prompt = "… "
	}
}

func (c chat) interruptible(ctx context.Context, interrupts <-chan os.Signal, l line) error {
	turn, cancel := context.WithCancel(ctx)
	defer cancel()
	c.setInterrupt(cancel)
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
	err := c.handle(turn, l)
	if turn.Err() != nil {
		c.session.Events.Sayf(trace.Note, "cancelled")
	}
	return err
}

// handle runs one message or command. Its error is errExit or wraps app.ErrReported.
func (c chat) handle(ctx context.Context, l line) error {
	if strings.TrimSpace(l.text) == "" {
		return nil
	}
	defer c.Busy("working")()
	// Only what was typed can be a command, never the inside of a paste. A path is a message too.
	name, rest, _ := strings.Cut(strings.TrimSpace(l.text), " ")
	if !strings.HasPrefix(strings.TrimSpace(l.typed), "/") || strings.ContainsAny(name[1:], "/\n") {
		return c.session.Send(ctx, l.text, strings.ReplaceAll(l.typed, string(newlineMark), "\n"))
	}
	err := c.command(ctx, name[1:], strings.TrimSpace(rest))
	if err == nil || errors.Is(err, errExit) || errors.Is(err, app.ErrReported) {
		return err
	}
	if ctx.Err() == nil {
		c.session.Events.Report(trace.Error, err)
	}
	if errors.Is(err, errUnknownCommand) {
		return nil
	}
	return errors.Join(app.ErrReported, err)
}

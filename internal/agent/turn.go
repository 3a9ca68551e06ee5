package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentchat/internal/base/locale"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// An Input is what the user gives for a turn.
type Input struct {
	Text string
	// Typed is the part of Text that can attach resources: what was pasted or piped in may be a stranger's.
	Typed string
	Image []byte // a picture's file, or nil
	// FromTerminal lets Typed attach files too. A script's text may be a stranger's.
	FromTerminal bool
	// HasData says that a document was piped in beside the prompt. The guard treats it as an attachment.
	HasData bool

	attachments []loop.Attachment
}

// Send runs a turn on input.
func (c *Conversation) Send(ctx context.Context, input Input) error {
	return c.turn(ctx, func() error { return c.addInput(ctx, input) })
}

func (c *Conversation) addInput(ctx context.Context, input Input) error {
	message := &loop.Message{Role: loop.User, Text: input.Text}
	if input.Image != nil {
		if err := c.Attachments.addImage(message, input.Image); err != nil {
			return err
		}
	}
	return c.add(ctx, input, message)
}

// Retry answers the user's last message again, with the lines that steered its turn.
// If that fails, the earlier answer stands.
func (c *Conversation) Retry(ctx context.Context) error {
	rewound := false
	err := c.turn(ctx, func() error {
		steering := c.chat.Steering()
		rewound = c.chat.Reopen()
		if !rewound {
			return errors.New("there is nothing to retry")
		}
		messages := c.chat.Messages()
		opening := messages[len(messages)-1]
		for _, m := range steering {
			c.chat.Add(m)
		}
		// They may hold a resource or a prompt, whose hit counts in this turn too.
		for _, m := range append(steering, opening) {
			for _, content := range append(m.Contents(), tools.Result{Text: m.Text}) {
				c.guard.Rescan("the message", content)
			}
		}
		return nil
	})
	if err != nil && rewound {
		c.chat.Restore()
	}
	return err
}

// Compact replaces the conversation with a summary, which follows the user's instruction if there is one.
func (c *Conversation) Compact(ctx context.Context, instruction string) error {
	c.Model.summaryFocus = c.host.env.Secrets.Text(instruction)
	defer func() { c.Model.summaryFocus = "" }()
	return c.chat.Compact(ctx)
}

// add puts the messages that open a turn into the chat, with the attachments that are due.
func (c *Conversation) add(ctx context.Context, input Input, messages ...*loop.Message) error {
	last := messages[len(messages)-1]
	if err := c.Attachments.attach(ctx, input.Typed, last); err != nil {
		return err
	}
	if input.HasData {
		c.guard.HoldAttachment()
	}
	c.Attachments.attachLocal(ctx, last, slices.Concat(input.attachments, c.Attachments.mentionedFiles(input)))
	c.lookFirst(ctx, last)
	for _, m := range messages {
		c.chat.Add(m)
	}
	return nil
}

// turn runs prepare and then the loop. It reports its own failure, so that the result is always the last event.
// Its error wraps ErrReported.
func (c *Conversation) turn(ctx context.Context, prepare func() error) error {
	c.host.Servers.turns.RLock()
	defer c.host.Servers.turns.RUnlock()
	answer, err := c.answer(ctx, prepare)
	if err == nil && c.wanted != nil {
		answer, err = c.fitAnswer(ctx, answer)
	}
	c.History.noteServers()
	err = cmp.Or(ctx.Err(), err)
	if err != nil && !errors.Is(err, context.Canceled) {
		c.caller.Events.Report(trace.Error, err)
	}
	c.caller.Events(trace.Event{Type: trace.Result, Text: answer, Failed: err != nil, Chat: c.chat.ID()})
	if err != nil {
		return errors.Join(ErrReported, err)
	}
	return nil
}

func (c *Conversation) answer(ctx context.Context, prepare func() error) (string, error) {
	if err := c.Model.Need(); err != nil {
		return "", err
	}
	if !c.isNested {
		c.guard.NewTurn()
	}
	if err := prepare(); err != nil {
		return "", err
	}
	return c.runLoop(ctx, c.host.options.Model.ToolChoice)
}

func (c *Conversation) runLoop(ctx context.Context, toolChoice string) (answer string, _ error) {
	c.Disk.beginTurn(ctx)
	defer c.sayIfIdle()
	defer c.Disk.endTurn(ctx)
	c.Model.learnWindow(ctx)
	c.executor.NewTurn(c.host.options.Model.MaxRepeats)
	l := loop.Loop{
		Model:      c.coached(c.Model),
		Budget:     c.budget,
		Executor:   instructingExecutor{c.executor, c.scope},
		History:    c.chat,
		Events:     c.caller.Events,
		System:     c.system,
		Extend:     c.extend,
		Steering:   c.steer,
		Knows:      c.executor.Knows,
		ToolSize:   c.Model.toolSize,
		MaxSteps:   c.host.options.Model.MaxSteps,
		GoOn:       c.askToGoOn,
		ToolChoice: toolChoice,
	}
	return l.Turn(ctx)
}

// askToGoOn asks only in a chat of the user's own: a flow's step or a test has failed at its limit.
func (c *Conversation) askToGoOn(ctx context.Context, steps int) bool {
	if !c.options.AskAtLimit {
		return false
	}
	return c.caller.Ask.Confirm(ctx, locale.Sprintf("The turn has reached its step limit (%d).", steps), "Go on?")
}

// SendPrompt runs a turn on a server's prompt.
func (c *Conversation) SendPrompt(ctx context.Context, prompt Prompt, words []string) error {
	return c.turn(ctx, func() error {
		filled, err := c.Library.FillPrompt(ctx, prompt, words)
		if err != nil {
			return err
		}
		if len(filled.Messages) == 0 {
			return fmt.Errorf("the prompt %s is empty", prompt.Name)
		}
		source := c.host.Catalogue.sourceOf(prompt.from, "the prompt "+prompt.Name)
		var messages []*loop.Message
		var last *loop.Message
		for _, m := range filled.Messages {
			content := c.guard.Admit(ctx, source, prompt.from.Server.WithoutMedia(m.Content), guard.Whole)
			if last != nil && last.Role == roleOf(m) { // some endpoints insist that the roles alternate
				last.Text += "\n\n" + content.String()
				last.Images = append(last.Images, content.Images...)
				continue
			}
			last = &loop.Message{Role: roleOf(m), Text: content.String(), Images: content.Images}
			messages = append(messages, last)
		}
		return c.add(ctx, Input{}, messages...)
	})
}

// ErrGaveUp is wrapped by the error of Answer when the failure was the model's doing.
var ErrGaveUp = errors.New("the model gave no answer")

// Answer runs a turn on text for a front end that reports the outcome itself.
func (c *Conversation) Answer(ctx context.Context, text string) (string, error) {
	message := &loop.Message{Role: loop.User, Text: text}
	answer, err := c.answer(ctx, func() error { return c.add(ctx, Input{}, message) })
	noAnswer := errors.Is(err, loop.ErrNoAnswer) || errors.Is(err, loop.ErrIncomplete)
	if noAnswer || err != nil && c.executor.Err() != nil {
		return answer, gaveUp{err}
	}
	return answer, err
}

type gaveUp struct{ error }

func (g gaveUp) Unwrap() []error { return []error{g.error, ErrGaveUp} }

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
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
	return c.turn(ctx, func() error {
		message := &loop.Message{Role: loop.User, Text: input.Text}
		if input.Image != nil {
			if err := c.addImage(message, input.Image); err != nil {
				return err
			}
		}
		return c.add(ctx, input, message)
	})
}

// addImage saves a picture, and names its file in the text for a model that cannot see it later.
func (c *Conversation) addImage(message *loop.Message, data []byte) error {
	mime := store.ImageType(data)
	if !c.settings.Model.Vision {
		return fault.Usage(fmt.Errorf("the input is a picture (%s), not text", mime),
			"give --vision, with a model that takes images")
	}
	path, err := store.SaveImage(c.host.env.Paths.Media(), data)
	if err != nil {
		return fmt.Errorf("cannot save the picture: %w", err)
	}
	message.Images = []tools.Image{{Path: path, MIME: mime}}
	note := fmt.Sprintf("[%s, %d bytes, saved as %s]", mime, len(data), path)
	message.Text = strings.TrimLeft(message.Text+"\n\n"+note, "\n")
	return nil
}

// Retry answers the user's last message again, with the lines that steered its turn.
// If that fails, the earlier answer stands.
func (c *Conversation) Retry(ctx context.Context) error {
	rewound := false
	err := c.turn(ctx, func() error {
		steering := c.chat.Steering()
		rewound = c.chat.Rewind()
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

// Undo takes back the last turn.
func (c *Conversation) Undo() error {
	if !c.chat.Undo() {
		return errors.New("there is nothing to undo")
	}
	if len(c.chat.Messages()) == 0 {
		c.pending = slices.Clone(c.options.Chat.Resources)
		c.waiting = slices.Clone(c.namedFiles)
	}
	return nil
}

// Compact replaces the conversation with a summary.
func (c *Conversation) Compact(ctx context.Context) error { return c.chat.Compact(ctx) }

// add puts the messages that open a turn into the chat, with the attachments that are due.
func (c *Conversation) add(ctx context.Context, input Input, messages ...*loop.Message) error {
	last := messages[len(messages)-1]
	if err := c.attach(ctx, input.Typed, last); err != nil {
		return err
	}
	if input.HasData {
		c.guard.HoldAttachment()
	}
	c.attachLocal(last, slices.Concat(input.attachments, c.mentionedFiles(input)))
	for _, m := range messages {
		m.Text = c.host.env.Secrets.Text(m.Text) // a model that has not seen the key cannot pass it on
		c.chat.Add(m)
	}
	return nil
}

// turn runs prepare and then the loop. It reports its own failure, so that the result is always the last event.
// Its error wraps ErrReported.
func (c *Conversation) turn(ctx context.Context, prepare func() error) error {
	c.host.turns.RLock()
	defer c.host.turns.RUnlock()
	answer, err := c.answer(ctx, prepare)
	if err == nil && c.wanted != nil {
		answer, err = c.fitAnswer(ctx, answer)
	}
	c.noteServers()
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
	if err := c.NeedModel(); err != nil {
		return "", err
	}
	c.guard.NewTurn()
	if err := prepare(); err != nil {
		return "", err
	}
	return c.runLoop(ctx, c.host.options.Model.ToolChoice)
}

func (c *Conversation) runLoop(ctx context.Context, toolChoice string) (answer string, _ error) {
	c.learnWindow(ctx)
	c.executor.NewTurn(c.host.options.Model.MaxRepeats)
	l := loop.Loop{
		Model:      c.coached(windowWatcher{c}),
		Budget:     c.budget,
		Executor:   c.executor,
		History:    c.chat,
		Events:     c.caller.Events,
		System:     c.system,
		Steering:   c.steer,
		Knows:      c.executor.Knows,
		ToolSize:   c.toolSize,
		MaxSteps:   c.host.options.Model.MaxSteps,
		ToolChoice: toolChoice,
	}
	return l.Turn(ctx)
}

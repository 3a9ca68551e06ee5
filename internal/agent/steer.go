package agent

import (
	"context"
	"strings"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// SteerWith has every turn call take between its requests, for what the user has written since the last one.
func (c *Conversation) SteerWith(take func(context.Context) []Input) { c.steering = take }

// steer returns all that waits as one message, or nil.
func (c *Conversation) steer(ctx context.Context) *loop.Message {
	if c.steering == nil {
		return nil
	}
	var texts, typed []string
	var files []loop.Attachment
	for _, input := range c.steering(ctx) {
		texts = append(texts, input.Text)
		typed = append(typed, input.Typed)
		files = append(files, c.Attachments.mentionedFiles(input)...)
	}
	if len(texts) == 0 {
		return nil
	}
	message := &loop.Message{Role: loop.User, Text: strings.Join(texts, "\n"), Steering: true}
	err := c.Attachments.attach(ctx, strings.Join(typed, "\n"), message)
	if err != nil && ctx.Err() == nil { // the words still count
		c.caller.Events.Report(trace.Warning, err)
	}
	c.Attachments.attachLocal(ctx, message, files)
	return message
}

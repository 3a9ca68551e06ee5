package repl

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// This file holds the commands that show the chat's results, or take them elsewhere.

func (c *Chat) show(_ context.Context, args string) error {
	number, err := strconv.Atoi(strings.TrimPrefix(args, "#"))
	if args != "" && (err != nil || number < 1) {
		return fault.WithHint(errors.New("write it as /show or /show N"), "N is the number that ends a call's line")
	}
	call, err := c.Conversation.Show(number)
	if err != nil {
		return err
	}
	screen := c.Terminal.Screen
	c.say("call %d of %d: %s\n%s", call.Number, call.Total, call.Tool, c.legible(call.Args))
	heading := "result"
	switch {
	case call.Result.Failed:
		heading = "failed"
	case call.Result.Partial:
		heading = "result (only its beginning was kept)"
	}
	c.say("%s:", c.translate(heading))
	if len(call.Result.Structured) > 0 {
		screen.Print("%s", c.legible(call.Result.Structured))
	}
	if call.Result.Text != "" {
		screen.Print("%s", strings.ReplaceAll(call.Result.Text, "\r\n", "\n"))
	}
	return nil
}

// legible lays JSON out for reading, with a text of several lines as those lines.
func (c *Chat) legible(raw []byte) string {
	lines := agent.Unfold(raw)
	screenWidth := c.Terminal.Screen.width()
	switch {
	case lines == nil:
		return rawjson.Indent(raw)
	case screenWidth == 0:
		return ask.Join(lines)
	}
	return strings.TrimSuffix(drawLines(lines, screenWidth, false), "\n")
}

func (c *Chat) copyAnswer(ctx context.Context, _ string) error {
	answer, err := c.Conversation.LastAnswer()
	if err != nil {
		return err
	}
	answer = textutil.Safe(strings.ReplaceAll(answer, "\r\n", "\n"))
	if copyWithProgram(ctx, answer) {
		c.note("copied the last answer")
		return nil
	}
	if err := c.Terminal.Screen.copyWithTerminal(answer); err != nil {
		return fault.WithHint(err, "/export FILE writes the chat to a file")
	}
	c.note("asked the terminal to copy the last answer")
	return nil
}

func (c *Chat) export(ctx context.Context, args string) error {
	words, err := textutil.SplitWords(args)
	if err != nil || len(words) != 1 {
		return fault.WithHint(errors.New("write it as /export FILE"), "quote a name that has spaces")
	}
	if err := c.Conversation.Export(ctx, words[0]); err != nil {
		return err
	}
	c.note("wrote the chat to %s", words[0])
	return nil
}

func (c *Chat) usage(context.Context, string) error {
	usage, unpriced := c.Conversation.Usage()
	c.say("this chat: %s", usage)
	if usage.Cost != nil && unpriced > 0 {
		c.say("the cost leaves out %s with no known price", c.counted(unpriced, "request"))
	}
	return nil
}

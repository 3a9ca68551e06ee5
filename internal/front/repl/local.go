package repl

import (
	"context"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/agent/attachment"
	"agentchat/internal/base/textutil"
	"agentchat/internal/term"
)

// How much of a command's output is shown, so that it cannot flush the scrollback.
const (
	maxShownLines = 1000
	maxShownLine  = 2000 // bytes
)

// input returns the message that l is.
func (c *Chat) input(l term.Line) agent.Input {
	return agent.Input{Text: l.Text, Typed: l.Unfolded(), FromTerminal: c.Terminal.Interactive()}
}

func attaches(text string) bool {
	paths, _ := attachment.Mentions(text)
	return len(paths) > 0
}

// shellCommand returns what follows a ! that was typed at the start of l, or "".
func (c *Chat) shellCommand(l term.Line) string {
	if !c.Terminal.Interactive() || !strings.HasPrefix(l.Typed, "!") {
		return ""
	}
	return strings.TrimSpace(l.Text[1:])
}

// runShell runs command and shows its output, which the next message takes to the model.
func (c *Chat) runShell(ctx context.Context, command string) error {
	shown := 0
	ending, err := c.Conversation.Attachments.RunShell(ctx, command, func(line string) {
		if shown < maxShownLines {
			c.screen.Print("%s", textutil.Safe(textutil.Clip(line, maxShownLine)))
		}
		shown++
	})
	if err != nil {
		return err
	}
	if shown > maxShownLines {
		c.note("only the first %d of %d lines are shown", maxShownLines, shown)
	}
	if ending != "" {
		c.note("%s", ending)
	}
	c.note("the output goes with your next message")
	return nil
}

package repl

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/agent/attachment"
	"agentchat/internal/agent/skills"
	"agentchat/internal/base/textutil"
)

// How much of a command's output is shown, so that it cannot flush the scrollback.
const (
	maxShownLines = 1000
	maxShownLine  = 2000 // bytes
)

// input returns the message that l is.
func (c *Chat) input(l line) agent.Input {
	typed := strings.ReplaceAll(l.typed, string(newlineMark), "\n")
	return agent.Input{Text: l.text, Typed: typed, FromTerminal: c.Terminal.Interactive()}
}

// actsIfTyped reports whether text would run a command or attach a file, which a paste must not.
func actsIfTyped(text string) bool {
	paths, _ := attachment.Mentions(text)
	return len(paths) > 0 || strings.HasPrefix(strings.TrimSpace(text), "!")
}

// shellCommand returns what follows a ! that was typed at the start of l, or "".
func (c *Chat) shellCommand(l line) string {
	if !c.Terminal.Interactive() || !strings.HasPrefix(l.typed, "!") {
		return ""
	}
	return strings.TrimSpace(l.text[1:])
}

// runShell runs command and shows its output, which the next message takes to the model.
func (c *Chat) runShell(ctx context.Context, command string) error {
	shown := 0
	ending, err := c.Conversation.RunShell(ctx, command, func(line string) {
		if shown < maxShownLines {
			c.Terminal.Screen.Print("%s", textutil.Safe(textutil.Clip(line, maxShownLine)))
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

// skillCommands returns the skills that /NAME loads. One with the name of a command of ours is left to the model.
func (c *Chat) skillCommands() skills.Set {
	return slices.DeleteFunc(slices.Clone(c.Host.Skills()), func(skill skills.Skill) bool {
		isNamesake := func(ours command) bool { return ours.name == skill.Name }
		return skill.Name == "quit" || slices.ContainsFunc(commands(), isNamesake)
	})
}

// runLine runs a line that begins with /name. A server's prompt keeps its name too.
func (c *Chat) runLine(ctx context.Context, name, args string, l line) error {
	skill, found := c.skillCommands().Get(name)
	if !found {
		return c.runCommand(ctx, name, args)
	}
	if _, err := c.Host.FindPrompt(ctx, name); err == nil {
		return c.runCommand(ctx, name, args)
	}
	input := c.input(l)
	input.Text = args
	return c.Conversation.SendSkill(ctx, skill, input)
}

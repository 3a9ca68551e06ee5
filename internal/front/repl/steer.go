package repl

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/agent"
)

// command returns the slash command that l is, if it is one.
// Only what was typed can be a command, never the inside of a paste. A path is a message too.
func (l line) command() (name, args string, found bool) {
	word, args, _ := strings.Cut(strings.TrimSpace(l.text), " ")
	if !strings.HasPrefix(strings.TrimSpace(l.typed), "/") || strings.ContainsAny(word[1:], "/\n") {
		return "", "", false
	}
	return word[1:], strings.TrimSpace(args), true
}

// waitsForTurn reports whether l is for agentchat or the shell, and so cannot steer the model.
func (l line) waitsForTurn() bool {
	_, _, isCommand := l.command()
	return isCommand || strings.HasPrefix(strings.TrimSpace(l.typed), "!")
}

// onlyLooks reports whether l is a command that makes no difference to the messages after it.
func (l line) onlyLooks() bool {
	name, _, _ := l.command()
	return slices.Contains([]string{"help", "usage", "context", "trace", "tools", "resources", "show", "copy"}, name)
}

// continues reports whether typed ends in a backslash that asks for another line.
// One that ends a word is left alone, since it may end a Windows path.
func continues(typed string) bool { return typed == `\` || strings.HasSuffix(typed, ` \`) }

// steering returns the source of the lines that the user types during a turn.
func (c *Chat) steering(past history) func(context.Context) []agent.Input {
	return func(ctx context.Context) (inputs []agent.Input) {
		ahead := c.Terminal.editor().ahead
		ahead.poll(ctx)
		if ctx.Err() != nil {
			return nil
		}
		for _, l := range ahead.messages() {
			c.Terminal.Screen.echo(l.typed)
			past.add(l)
			inputs = append(inputs, c.input(l))
		}
		return inputs
	}
}

// nextMessage returns a line that was typed ahead or, if there is none, asks for one.
func (c *Chat) nextMessage(ctx context.Context, past history) (line, error) {
	l, found := c.Terminal.editor().ahead.next()
	if !found || ctx.Err() != nil {
		return c.readMessage(ctx, past)
	}
	c.Terminal.Screen.echo(l.typed)
	past.add(l)
	return l, nil
}

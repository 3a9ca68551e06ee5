package repl

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/agent/attachment"
	"agentchat/internal/base/textutil"
)

// complete returns the word before the cursor and what it could become. It never waits for a server to start.
func (c *Chat) complete(ctx context.Context, typed string) (word string, candidates []string) {
	lines := strings.Split(typed, string(newlineMark))
	last := lines[len(lines)-1]
	word = last[strings.LastIndexByte(last, ' ')+1:]
	before := strings.Fields(strings.TrimSuffix(typed, word))
	mention, paths := attachment.CompleteLast(last)
	switch {
	case strings.HasPrefix(word, "@"):
		candidates = prefixed("@", append(c.Host.CompleteURI(ctx, word[1:]), attachment.Complete(word[1:])...))
	case len(paths) > 0: // the path has a space, or Chinese text comes straight before it
		word = mention
		candidates = prefixed("@", paths)
	case !strings.HasPrefix(typed, "/"):
	case len(before) == 0:
		candidates = c.commandNames()
	default:
		candidates = c.arguments(ctx, before, word)
	}
	slices.Sort(candidates)
	return word, slices.DeleteFunc(slices.Compact(candidates), func(candidate string) bool {
		return textutil.Visible(candidate) != candidate || strings.ContainsAny(candidate, "\n\t")
	})
}

func (c *Chat) commandNames() (names []string) {
	for _, command := range commands() {
		names = append(names, "/"+command.name+" ")
	}
	for _, skill := range c.skillCommands() {
		names = append(names, "/"+skill.Name+" ")
	}
	for _, prompt := range c.Host.Prompts() {
		names = append(names, "/"+prompt.Name+" ", "/"+prompt.FullName+" ")
	}
	return names
}

// arguments completes word, which follows a command and perhaps other arguments.
func (c *Chat) arguments(ctx context.Context, before []string, word string) (candidates []string) {
	name := before[0][1:]
	if name == "servers" {
		name = "mcp"
	}
	switch {
	case name == "mcp" && len(before) == 1:
		return slices.Clone(mcpActions)
	case name == "mcp" && len(before) == 2:
		for _, server := range c.Host.Servers() {
			candidates = append(candidates, server.Name)
		}
		return candidates
	case name == "model" && len(before) == 1:
		return c.Host.Profiles()
	case name == "call" && len(before) == 1:
		return c.Host.ToolNames()
	}
	argument, value, hasValue := strings.Cut(word, "=")
	for _, prompt := range c.Host.Prompts() {
		if !prompt.IsCalled(name) {
			continue
		}
		if hasValue {
			return prefixed(argument+"=", prompt.Complete(ctx, argument, value))
		}
		for _, argument := range prompt.Arguments {
			candidates = append(candidates, argument+"=")
		}
	}
	return candidates
}

func prefixed(prefix string, list []string) []string {
	for i := range list {
		list[i] = prefix + list[i]
	}
	return list
}

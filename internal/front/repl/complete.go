package repl

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/agent/attachment"
	"agentchat/internal/base/textutil"
)

// complete returns the word before the cursor and what it could become. It never waits for a server to start.
func (c *menu) complete(ctx context.Context, typed string) (word string, candidates []string) {
	lines := strings.Split(typed, "\n")
	last := lines[len(lines)-1]
	word = last[strings.LastIndexByte(last, ' ')+1:]
	before := strings.Fields(strings.TrimSuffix(typed, word))
	mention, paths := attachment.CompleteLast(last)
	switch {
	case strings.HasPrefix(word, "@"):
		uris := c.Host.Catalogue.CompleteURI(ctx, word[1:])
		candidates = prefixed("@", append(uris, attachment.Complete(word[1:])...))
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
	return word, slices.DeleteFunc(slices.Compact(candidates), isUnprintable)
}

func (c *menu) commandNames() (names []string) {
	for _, command := range c.commands {
		names = append(names, "/"+command.name+" ")
	}
	for _, skill := range c.skillCommands() {
		names = append(names, "/"+skill.Name+" ")
	}
	for _, prompt := range c.Host.Catalogue.Prompts() {
		names = append(names, "/"+prompt.Name+" ", "/"+prompt.FullName+" ")
	}
	return names
}

// arguments completes word, which follows a command and perhaps other arguments.
func (c *menu) arguments(ctx context.Context, before []string, word string) (candidates []string) {
	name := before[0][1:]
	if command, _ := c.find(name); command.complete != nil {
		return command.complete(before[1:])
	}
	argument, value, hasValue := strings.Cut(word, "=")
	for _, prompt := range c.Host.Catalogue.Prompts() {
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

// first completes a command's first argument, and no other.
func first(candidates func() []string) func([]string) []string {
	return func(earlier []string) []string {
		if len(earlier) > 0 {
			return nil
		}
		return candidates()
	}
}

func prefixed(prefix string, list []string) []string {
	for i := range list {
		list[i] = prefix + list[i]
	}
	return list
}

// findFiles returns the @name before the cursor, and the files below this folder that it may mean.
func findFiles(ctx context.Context, typed string) (mention string, mentions []string) {
	mention, paths := attachment.FindLast(ctx, typed[strings.LastIndexByte(typed, '\n')+1:])
	return mention, prefixed("@", slices.DeleteFunc(paths, isUnprintable))
}

func isUnprintable(candidate string) bool {
	return textutil.Visible(candidate) != candidate || strings.ContainsAny(candidate, "\n\t")
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/mcpbridge"
)

// A Prompt is a server's message template.
type Prompt struct {
	Name        string
	FullName    string // server:prompt, which is never ambiguous
	Description string
	Arguments   []string

	definition mcpbridge.Prompt
	from       *mcpbridge.Listing
}

// ErrNoPrompt is wrapped by FindPrompt's error when no server has the prompt.
var ErrNoPrompt = errors.New("there is no prompt")

// Prompts returns the prompts of the servers that have started, without waiting for the others.
func (c *Catalogue) Prompts() (prompts []Prompt) {
	for _, listing := range c.bridge.Current() {
		for _, definition := range listing.Prompts {
			prompt := Prompt{
				Name:        definition.Name,
				FullName:    listing.Origin.Name + ":" + definition.Name,
				Description: definition.Description,
				definition:  definition,
				from:        listing,
			}
			for _, argument := range definition.Arguments {
				prompt.Arguments = append(prompt.Arguments, argument.Name)
			}
			prompts = append(prompts, prompt)
		}
	}
	return prompts
}

// FindPrompt returns the prompt called name or server:name.
func (c *Catalogue) FindPrompt(ctx context.Context, name string) (Prompt, error) {
	if _, err := c.bridge.Listings(ctx); err != nil {
		return Prompt{}, err
	}
	found := slices.DeleteFunc(c.Prompts(), func(p Prompt) bool { return !p.IsCalled(name) })
	switch len(found) {
	case 0:
		err := fmt.Errorf("%w called %s", ErrNoPrompt, name)
		return Prompt{}, fault.Usage(err, "`agentchat mcp list` shows the names")
	case 1:
		return found[0], nil
	}
	err := fmt.Errorf("several servers have a prompt called %s", name)
	return Prompt{}, fault.Usage(err, "write it like "+found[0].FullName)
}

// IsCalled reports whether name is one of p's two names.
func (p Prompt) IsCalled(name string) bool { return name == p.Name || name == p.FullName }

// Complete returns the server's suggestions for an argument.
func (p Prompt) Complete(ctx context.Context, argument, typed string) []string {
	return p.from.Server.CompletePrompt(ctx, p.Name, argument, typed)
}

func (p Prompt) usage() string {
	if p.Arguments == nil {
		return "it takes no arguments"
	}
	return "it takes " + strings.Join(p.Arguments, "=… ") + "=…; quote a value that has spaces"
}

// parse reads words as arguments. Each is name=value, the value of the next argument, or more of the last value.
func (p Prompt) parse(words []string) (map[string]string, error) {
	args := map[string]string{}
	last := ""
	anyNamed := false
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		next := slices.IndexFunc(p.Arguments, func(name string) bool { return args[name] == "" })
		switch {
		case named:
			anyNamed = true
		case last != "" && (anyNamed || next < 0): // as in topic=grey herons
			name = last
			value = args[last] + " " + word
		case next >= 0:
			name = p.Arguments[next]
			value = word
		}
		if !slices.Contains(p.Arguments, name) {
			return nil, fault.Usage(fmt.Errorf("the prompt %s has no argument %s", p.Name, name), p.usage())
		}
		args[name] = value
		last = name
	}
	return args, nil
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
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
func (h *Host) Prompts() (prompts []Prompt) {
	for _, listing := range h.bridge.Current() {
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
func (h *Host) FindPrompt(ctx context.Context, name string) (Prompt, error) {
	if _, err := h.bridge.Listings(ctx); err != nil {
		return Prompt{}, err
	}
	found := slices.DeleteFunc(h.Prompts(), func(p Prompt) bool { return !p.IsCalled(name) })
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

// FillPrompt gets the prompt's messages. The user is asked for a required argument that words lack.
func (c *Conversation) FillPrompt(ctx context.Context, prompt Prompt, words []string) ([]tools.PromptMessage, error) {
	args, err := prompt.parse(words)
	if err != nil {
		return nil, err
	}
	for _, argument := range prompt.definition.Arguments {
		if _, given := args[argument.Name]; given || !argument.Required {
			continue
		}
		if c.caller.Ask == nil {
			err := fmt.Errorf("the prompt %s needs the argument %s", prompt.Name, argument.Name)
			return nil, fault.Usage(err, prompt.usage())
		}
		question := ask.Question{Text: argument.Description, Prompt: argument.Name + ":"}
		args[argument.Name], err = c.caller.Ask(ctx, question)
		if err != nil {
			return nil, err
		}
	}
	messages, err := prompt.from.Server.Prompt(ctx, c.caller, prompt.Name, args)
	for i, m := range messages {
		messages[i].Content = m.Content.Rewrite(c.host.env.Secrets.Text)
	}
	return messages, err
}

// SendPrompt runs a turn on a server's prompt.
func (c *Conversation) SendPrompt(ctx context.Context, prompt Prompt, words []string) error {
	return c.turn(ctx, func() error {
		filled, err := c.FillPrompt(ctx, prompt, words)
		if err != nil {
			return err
		}
		if len(filled) == 0 {
			return fmt.Errorf("the prompt %s is empty", prompt.Name)
		}
		source := c.host.sourceOf(prompt.from, "the prompt "+prompt.Name)
		var messages []*loop.Message
		var last *loop.Message
		for _, m := range filled {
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

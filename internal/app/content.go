package app

import (
	"context"

	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/ask"
	"agentchat/internal/fault"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

// Call runs a call that the user typed. name is the tool's name in the chat or, if only one has it, its own.
func (h *Host) Call(ctx context.Context, name, args string) (tools.Result, error) {
	args = strings.TrimSpace(args)
	if args == "" {
		args = "{}"
	}
	if !rawjson.IsObject(args) {
		return tools.Result{}, fault.Usage(fmt.Errorf("the arguments are not a JSON object: %s", textutil.Brief(args, 100)), `write them like {"name": "value"}`)
	}
	table, err := h.Table(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	tool, err := table.Find(name)
	if err != nil {
		return tools.Result{}, fault.Usage(err, "/tools and `agentchat mcp list` show the names")
	}
	return tool.Run(guard.Typed(ctx), tools.Call{Args: rawjson.Compact(args)}), nil
}

// ToolNames returns the names in the last Table, without waiting for a newer one.
func (h *Host) ToolNames() (names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.table != nil {
		for _, tool := range h.table.Visible {
			names = append(names, tool.Name)
		}
	}
	return names
}

// Read returns the resource at uri, which may be written server:uri, and the server that has it.
func (h *Host) Read(ctx context.Context, uri string) (_ tools.Result, _ *mcpbridge.Listing, bare string, _ error) {
	listings, err := h.Bridge.Listings(ctx)
	if err != nil {
		return tools.Result{}, nil, "", err
	}
	server, rest, _ := strings.Cut(uri, ":")
	if i := slices.IndexFunc(listings, func(l *mcpbridge.Listing) bool { return l.Origin.Name == server }); i >= 0 && !strings.HasPrefix(rest, "/") {
		listings = listings[i : i+1]
		uri = rest
	}
	slices.SortStableFunc(listings, func(a, b *mcpbridge.Listing) int { return b.Fit(uri) - a.Fit(uri) })
	err = errors.New("no server has resources")
	for _, listing := range listings {
		if listing.Fit(uri) == 0 || listing.Fit(uri) < listings[0].Fit(uri) {
			break
		}
		var result tools.Result
		result, err = listing.Server.Read(ctx, h.Caller, uri)
		if err == nil {
			return h.Guard.RedactResult(result), listing, uri, nil
		}
	}
	return tools.Result{}, nil, "", fault.WithHint(fmt.Errorf("cannot read %s: %w", uri, err), "/resources and `agentchat mcp list` show what there is")
}

// A Prompt is a server's prompt and the name that it goes by.
type Prompt struct {
	mcpbridge.Prompt
	From *mcpbridge.Listing
}

// FullName is server:prompt, which is never ambiguous.
func (p Prompt) FullName() string { return p.From.Origin.Name + ":" + p.Name }

// Prompts returns the prompts of the servers that have started, without waiting for the others.
func (h *Host) Prompts() (prompts []Prompt) {
	for _, server := range h.Bridge.Servers() {
		if listing := server.Listing(); listing != nil {
			for _, prompt := range listing.Prompts {
				prompts = append(prompts, Prompt{prompt, listing})
			}
		}
	}
	return prompts
}

// ErrNoPrompt is wrapped by FindPrompt's error when no server has the prompt.
var ErrNoPrompt = errors.New("there is no prompt")

// FindPrompt returns the prompt called name or server:name.
func (h *Host) FindPrompt(ctx context.Context, name string) (Prompt, error) {
	if _, err := h.Bridge.Listings(ctx); err != nil {
		return Prompt{}, err
	}
	found := slices.DeleteFunc(h.Prompts(), func(p Prompt) bool { return p.Name != name && p.FullName() != name })
	switch len(found) {
	case 0:
		return Prompt{}, fault.Usage(fmt.Errorf("%w called %s", ErrNoPrompt, name), "`agentchat mcp list` shows the names")
	case 1:
		return found[0], nil
	}
	return Prompt{}, fault.Usage(fmt.Errorf("several servers have a prompt called %s", name), "write it like "+found[0].FullName())
}

// Fill gets the prompt's messages. Each word is name=value, or the value of the next argument.
// The user is asked for a required one that is missing.
func (h *Host) Fill(ctx context.Context, prompt Prompt, words []string) ([]tools.PromptMessage, error) {
	var names []string
	for _, argument := range prompt.Arguments {
		names = append(names, argument.Name)
	}
	usage := "it takes " + strings.Join(names, "=… ") + "=…; quote a value that has spaces"
	if names == nil {
		usage = "it takes no arguments"
	}
	args := map[string]string{}
	last := ""
	anyNamed := false
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		next := slices.IndexFunc(names, func(name string) bool { return args[name] == "" })
		if !named && last != "" && (anyNamed || next < 0) { // the value goes on, as in topic=grey herons
			name = last
			value = args[last] + " " + word
		} else if !named && next >= 0 {
			name = names[next]
			value = word
		}
		last = name
		anyNamed = anyNamed || named
		if !slices.Contains(names, name) {
			return nil, fault.Usage(fmt.Errorf("the prompt %s has no argument %s", prompt.Name, name), usage)
		}
		args[name] = value
	}
	for _, argument := range prompt.Arguments {
		if _, given := args[argument.Name]; given || !argument.Required {
			continue
		}
		if h.Ask == nil {
			return nil, fault.Usage(fmt.Errorf("the prompt %s needs the argument %s", prompt.Name, argument.Name), usage)
		}
		answer, err := h.Ask(ctx, ask.Question{Text: argument.Description, Prompt: argument.Name + ":"})
		if err != nil {
			return nil, err
		}
		args[argument.Name] = answer
	}
	return prompt.From.Server.Prompt(ctx, h.Caller, prompt.Name, args)
}

// admit passes a resource or a prompt through the guard, as a result would be.
func (h *Host) admit(from *mcpbridge.Listing, what string, content tools.Result) tools.Result {
	h.mu.Lock()
	override := h.settings[from.Server.Spec.Name].OpenWorld
	h.mu.Unlock()
	open := from.OpenWorld()
	if override != nil {
		open = *override
	}
	return h.Guard.Admit(from.Origin, what, open, content)
}

// Review shows each change of a pinned definition, and accepts those that the user agrees to, or all.
// It returns how many there were and how many are left.
func (h *Host) Review(ctx context.Context, all bool, show func(string)) (found, left int, err error) {
	if _, err := h.Table(ctx); err != nil {
		return 0, 0, err
	}
	defer h.Rewrap()
	changes := h.Guard.Changes()
	for _, change := range changes {
		text := change.Title + ":\n" + change.Diff()
		if all || h.Ask == nil {
			show(textutil.Visible(text))
		}
		if agreed := all || h.Ask.Confirm(ctx, text, "Accept it?"); !agreed || !h.Guard.Accept(change) {
			left++
		}
	}
	return len(changes), left, ctx.Err()
}

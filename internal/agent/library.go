package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
)

// A Library gets the servers' resources and prompts for one conversation, whose user answers their questions.
type Library struct{ *scope }

// ReadResource returns the resource at uri, which may be written server:uri.
// With an error, the result's Outcome says whether that is a server's answer.
func (l *Library) ReadResource(ctx context.Context, uri string) (tools.Result, error) {
	read, err := l.read(ctx, uri)
	return read.content, err
}

// A resourceCopy is a resource that has been read.
type resourceCopy struct {
	from    *mcpbridge.Listing
	uri     string // as its server knows it
	content tools.Result
}

func unread() resourceCopy { return resourceCopy{content: tools.Result{Outcome: tools.NotSent}} }

// read tries the likeliest servers in turn. With an error, the copy names only the one that gave it, if any.
func (l *Library) read(ctx context.Context, written string) (resourceCopy, error) {
	listings, err := l.host.bridge.Listings(ctx)
	if err != nil {
		return unread(), err
	}
	candidates, uri := likelyOwners(listings, l.host.env.Secrets.Keys(written)) // no server is sent the key
	return l.readFrom(ctx, candidates, uri)
}

func (l *Library) readFrom(
	ctx context.Context, candidates []*mcpbridge.Listing, uri string,
) (resourceCopy, error) {
	err := errors.New("no server has resources")
	failed := unread()
	for _, listing := range candidates {
		var content tools.Result
		content, err = listing.Server.Read(ctx, l.caller, uri)
		if err == nil {
			return resourceCopy{listing, uri, content}, nil
		}
		failed.from = listing
		failed.content.Outcome = content.Outcome
	}
	return failed, fault.WithHint(fmt.Errorf("cannot read %s: %w", uri, err),
		locale.InChat("/resources", "`agentchat mcp list`")+" shows what there is")
}

// likelyOwners returns the servers that are likeliest to have a resource, and its URI without a server's name.
func likelyOwners(listings []*mcpbridge.Listing, written string) (owners []*mcpbridge.Listing, uri string) {
	uri = written
	server, rest, _ := strings.Cut(written, ":")
	i := slices.IndexFunc(listings, func(o *mcpbridge.Listing) bool { return o.Origin.Name == server })
	if i >= 0 && !strings.HasPrefix(rest, "/") {
		listings = listings[i : i+1]
		uri = rest
	}
	best := 1
	for _, listing := range listings {
		best = max(best, listing.Fit(uri))
	}
	return slices.DeleteFunc(listings, func(o *mcpbridge.Listing) bool { return o.Fit(uri) < best }), uri
}

// FillPrompt gets the prompt's messages. The user is asked for a required argument that words lack.
func (l *Library) FillPrompt(ctx context.Context, prompt Prompt, words []string) (mcpbridge.FilledPrompt, error) {
	notSent := mcpbridge.FilledPrompt{Outcome: tools.NotSent}
	args, err := prompt.parse(words)
	if err != nil {
		return notSent, err
	}
	for _, argument := range prompt.definition.Arguments {
		if _, given := args[argument.Name]; given || !argument.Required {
			continue
		}
		if l.caller.Ask == nil {
			err := fmt.Errorf("the prompt %s needs the argument %s", prompt.Name, argument.Name)
			return notSent, fault.Usage(err, prompt.usage())
		}
		question := ask.Question{Text: argument.Description, Prompt: argument.Name + ":"}
		args[argument.Name], err = l.caller.Ask(ctx, question)
		if err != nil {
			return notSent, err
		}
	}
	return prompt.from.Server.Prompt(ctx, l.caller, prompt.Name, args)
}

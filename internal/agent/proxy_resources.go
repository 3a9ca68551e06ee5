package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

// A mergedList has the resources, templates or prompts of all servers.
type mergedList struct {
	key   string // the field that tells them apart
	taken map[string]bool
	items []string
}

// add takes a server's items. One that an earlier server has too is written server:name, as in a chat.
func (l *mergedList) add(server string, items []json.RawMessage, mask func(string) string) {
	if l.taken == nil {
		l.taken = map[string]bool{}
	}
	for _, item := range items {
		fields := rawjson.Members(gjson.ParseBytes(item))
		id := fields.Get(l.key).Str
		if id == "" {
			continue
		}
		if l.taken[id] {
			fields.Set(l.key, string(rawjson.Encode(server+":"+id)))
		}
		l.taken[id] = true
		if guard.Scan(string(item)) != "" {
			fields.Set("description", string(rawjson.Encode(guard.Caution+"\n"+fields.Get("description").Str)))
		}
		l.items = append(l.items, mask(fields.String()))
	}
}

func (p *Proxy) listingOf(server string) *mcpbridge.Listing {
	for _, listing := range p.host.bridge.Current() {
		if listing.Origin.Name == server {
			return listing
		}
	}
	return nil
}

// admitError guards err like a result, since a server may have written it. from is nil if none was asked.
func (p *Proxy) admitError(ctx context.Context, from *mcpbridge.Listing, err error) error {
	if from == nil {
		return errors.New(err.Error())
	}
	source := p.host.Catalogue.sourceOf(from, "an error of "+from.Origin.Name)
	result := p.guard.Admit(ctx, source, tools.Failf("%v", err), guard.Whole)
	return errors.New(result.String())
}

// owners is likelyOwners for a URI that may be masked. A value goes back only to a server that showed it.
func (p *Proxy) owners(listings []*mcpbridge.Listing, written string) ([]*mcpbridge.Listing, string) {
	for _, listing := range listings {
		unmasked := p.guard.Unmask(listing.Origin.Identity(), written)
		if unmasked == written {
			continue
		}
		owners, uri := likelyOwners(slices.Clone(listings), unmasked)
		if slices.Contains(owners, listing) {
			return []*mcpbridge.Listing{listing}, uri
		}
	}
	return likelyOwners(listings, written)
}

// Read returns a resource, in its Raw form too.
func (p *Proxy) Read(ctx context.Context, uri string) (tools.Result, error) {
	listings, err := p.host.bridge.Listings(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	owners, ownURI := p.owners(listings, uri)
	for _, owner := range owners {
		if err := p.guard.CheckRead(ctx, owner.Origin, ownURI); err != nil {
			return tools.Result{}, err
		}
	}
	read, err := p.library.readFrom(ctx, owners, ownURI)
	if err != nil && read.from != nil {
		return tools.Result{}, p.admitError(ctx, read.from, err)
	}
	if err != nil {
		return tools.Result{}, fmt.Errorf("%w: %w", offer.ErrNotFound, p.admitError(ctx, read.from, err))
	}
	source := p.host.Catalogue.sourceOf(read.from, "the resource "+read.uri)
	return p.guard.Admit(ctx, source, read.content, guard.Whole), nil
}

// findPrompt gives a name that several servers have to the first, as the list does.
func (p *Proxy) findPrompt(ctx context.Context, name string) (Prompt, error) {
	if _, err := p.host.bridge.Listings(ctx); err != nil {
		return Prompt{}, err
	}
	prompts := p.host.Catalogue.Prompts()
	i := slices.IndexFunc(prompts, func(prompt Prompt) bool {
		return prompt.IsCalled(p.guard.Unmask(prompt.from.Origin.Identity(), name))
	})
	if i < 0 {
		return Prompt{}, fault.Usage(fmt.Errorf("%w called %s", ErrNoPrompt, name), "list the prompts again")
	}
	return prompts[i], nil
}

// Prompt returns the result of prompts/get, in its Raw form too.
func (p *Proxy) Prompt(ctx context.Context, params gjson.Result) (tools.Result, error) {
	prompt, err := p.findPrompt(ctx, params.Get("name").Str)
	if err != nil {
		return tools.Result{}, err
	}
	args := map[string]string{}
	for name, value := range params.Get("arguments").Map() {
		args[name] = p.guard.Unmask(prompt.from.Origin.Identity(), value.String())
	}
	result, err := prompt.from.Server.WholePrompt(ctx, p.caller, prompt.Name, args)
	if err != nil {
		return tools.Result{}, p.admitError(ctx, prompt.from, err)
	}
	source := p.host.Catalogue.sourceOf(prompt.from, "the prompt "+prompt.Name)
	return p.guard.Admit(ctx, source, result, guard.Whole), nil
}

// Complete returns the result of completion/complete.
func (p *Proxy) Complete(ctx context.Context, params gjson.Result) (json.RawMessage, error) {
	const none = `{"completion":{"values":[]}}`
	ref := rawjson.Members(params.Get("ref"))
	var from *mcpbridge.Listing
	if ref.Get("type").Str == "ref/prompt" {
		prompt, err := p.findPrompt(ctx, ref.Get("name").Str)
		if err != nil {
			return nil, err
		}
		from = prompt.from
		ref.Set("name", string(rawjson.Encode(prompt.Name)))
	} else {
		listings, err := p.host.bridge.Listings(ctx)
		owners, uri := p.owners(listings, ref.Get("uri").Str)
		if len(owners) == 0 {
			return json.RawMessage(none), err
		}
		from = owners[0]
		ref.Set("uri", string(rawjson.Encode(uri)))
	}
	fields := rawjson.Members(params)
	fields.Delete("_meta")
	fields.Set("ref", ref.String())
	request := json.RawMessage(fields.String())
	reply, err := from.Server.WholeCompletion(ctx, p.caller, request)
	if err != nil {
		return nil, p.admitError(ctx, from, err)
	}
	return json.RawMessage(p.guard.Mask(ctx, from.Origin, cmp.Or(reply, none))), nil
}

package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

// list returns the result of a list's method, or "" for any other.
func (g *guest) list(ctx context.Context, method string) (string, error) {
	menu, err := g.conversation.budget.Menu(ctx)
	if err != nil {
		return "", err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if menu == g.menu { // a change of any list makes a new one
		return g.lists[method], nil
	}
	var definitions []string
	for _, tool := range menu.Listed {
		definitions = append(definitions, g.definition(tool))
	}
	resources := mergedList{key: "uri"}
	templates := mergedList{key: "uriTemplate"}
	prompts := mergedList{key: "name"}
	for _, listing := range g.host.bridge.Current() {
		own := listing.Whole()
		mask := func(item string) string { return g.conversation.guard.Mask(ctx, listing.Origin, item) }
		resources.add(listing.Origin.Name, own.Resources, mask)
		templates.add(listing.Origin.Name, own.Templates, mask)
		prompts.add(listing.Origin.Name, own.Prompts, mask)
	}
	if ctx.Err() != nil { // masking gave up halfway
		return "", ctx.Err()
	}
	wrap := func(key string, items []string) string {
		return g.host.env.Secrets.Text(`{"` + key + `":[` + strings.Join(items, ",") + "]}")
	}
	g.menu = menu
	g.lists = map[string]string{
		"tools/list":               wrap("tools", definitions),
		"resources/list":           wrap("resources", resources.items),
		"resources/templates/list": wrap("resourceTemplates", templates.items),
		"prompts/list":             wrap("prompts", prompts.items),
	}
	return g.lists[method], nil
}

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

func (g *guest) listingOf(server string) *mcpbridge.Listing {
	for _, listing := range g.host.bridge.Current() {
		if listing.Origin.Name == server {
			return listing
		}
	}
	return nil
}

// admitError guards err like a result, since a server may have written it. from is nil if none was asked.
func (g *guest) admitError(ctx context.Context, from *mcpbridge.Listing, err error) error {
	if from == nil {
		return errors.New(g.host.env.Secrets.Text(err.Error()))
	}
	source := g.host.sourceOf(from, "an error of "+from.Origin.Name)
	result := g.conversation.guard.Admit(ctx, source, tools.Failf("%v", err), guard.Whole)
	return errors.New(result.String())
}

// owners is likelyOwners for a URI that may be masked. A value goes back only to a server that showed it.
func (g *guest) owners(listings []*mcpbridge.Listing, written string) ([]*mcpbridge.Listing, string) {
	written = g.host.env.Secrets.Keys(written)
	for _, listing := range listings {
		unmasked := g.conversation.guard.Unmask(listing.Origin.Identity(), written)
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

func (g *guest) read(ctx context.Context, uri string) (json.RawMessage, error) {
	listings, err := g.host.bridge.Listings(ctx)
	if err != nil {
		return nil, err
	}
	owners, ownURI := g.owners(listings, uri)
	for _, owner := range owners {
		if err := g.conversation.guard.CheckRead(ctx, owner.Origin, ownURI); err != nil {
			return nil, err
		}
	}
	read, err := g.conversation.readFrom(ctx, owners, ownURI)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", offer.ErrNotFound, g.admitError(ctx, read.from, err))
	}
	source := g.host.sourceOf(read.from, "the resource "+read.uri)
	result := g.conversation.guard.Admit(ctx, source, read.content, guard.Whole)
	caution := rawjson.Encode(map[string]string{"uri": uri, "mimeType": "text/plain", "text": result.Caution})
	return cautioned(result.Raw, result.Caution, "contents", string(caution)), nil
}

// cautioned returns raw, with item first in the list at key if there is a caution.
func cautioned(raw json.RawMessage, caution, key, item string) json.RawMessage {
	if caution == "" {
		return raw
	}
	fields := rawjson.Members(gjson.ParseBytes(raw))
	fields.Set(key, prepend(item, fields.Get(key)))
	return json.RawMessage(fields.String())
}

// findPrompt gives a name that several servers have to the first, as the list does.
func (g *guest) findPrompt(ctx context.Context, name string) (Prompt, error) {
	if _, err := g.host.bridge.Listings(ctx); err != nil {
		return Prompt{}, err
	}
	prompts := g.host.Prompts()
	i := slices.IndexFunc(prompts, func(p Prompt) bool {
		return p.IsCalled(g.conversation.guard.Unmask(p.from.Origin.Identity(), name))
	})
	if i < 0 {
		return Prompt{}, fault.Usage(fmt.Errorf("%w called %s", ErrNoPrompt, name), "list the prompts again")
	}
	return prompts[i], nil
}

func (g *guest) prompt(ctx context.Context, params gjson.Result) (json.RawMessage, error) {
	prompt, err := g.findPrompt(ctx, params.Get("name").Str)
	if err != nil {
		return nil, err
	}
	c := g.conversation
	args := map[string]string{}
	for name, value := range params.Get("arguments").Map() {
		args[name] = c.guard.Unmask(prompt.from.Origin.Identity(), g.host.env.Secrets.Keys(value.String()))
	}
	result, err := prompt.from.Server.WholePrompt(ctx, c.caller, prompt.Name, args)
	if err != nil {
		return nil, fault.Usage(g.admitError(ctx, prompt.from, err), prompt.usage())
	}
	result = c.guard.Admit(ctx, g.host.sourceOf(prompt.from, "the prompt "+prompt.Name), result, guard.Whole)
	caution := `{"role":"user","content":` + mcpserve.TextBlock(result.Caution) + "}"
	return cautioned(result.Raw, result.Caution, "messages", caution), nil
}

func (g *guest) complete(ctx context.Context, params gjson.Result) (json.RawMessage, error) {
	const none = `{"completion":{"values":[]}}`
	ref := rawjson.Members(params.Get("ref"))
	var from *mcpbridge.Listing
	if ref.Get("type").Str == "ref/prompt" {
		prompt, err := g.findPrompt(ctx, ref.Get("name").Str)
		if err != nil {
			return nil, err
		}
		from = prompt.from
		ref.Set("name", string(rawjson.Encode(prompt.Name)))
	} else {
		listings, err := g.host.bridge.Listings(ctx)
		owners, uri := g.owners(listings, ref.Get("uri").Str)
		if len(owners) == 0 {
			return json.RawMessage(none), err
		}
		from = owners[0]
		ref.Set("uri", string(rawjson.Encode(uri)))
	}
	fields := rawjson.Members(params)
	fields.Delete("_meta")
	fields.Set("ref", ref.String())
	request := json.RawMessage(g.host.env.Secrets.Keys(fields.String()))
	reply, err := from.Server.WholeCompletion(ctx, g.conversation.caller, request)
	if err != nil {
		return nil, g.admitError(ctx, from, err)
	}
	return json.RawMessage(g.conversation.guard.Mask(ctx, from.Origin, cmp.Or(reply, none))), nil
}

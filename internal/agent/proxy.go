package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/budget"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// proxyTurn is how long a hit of the scan suspends advance consent, where no model's turn says.
const proxyTurn = 10 * time.Minute

// ForGood is the answer that saves a rule, which then holds for every conversation.
var ForGood = guard.ForGood

// A Proxy is a conversation whose user and model are in another host. It passes on what the servers give, in their own
// JSON, once the guard and the budget have seen it. It is safe for concurrent use.
type Proxy struct {
	*scope
	library *Library

	mu       sync.Mutex // guards what follows
	turnEnds time.Time  // zero unless the scan has had a hit
	menu     *budget.Menu
	lists    *Lists // for menu
}

// Lists are all that the servers offer.
type Lists struct {
	Tools                         []*tools.Tool
	Resources, Templates, Prompts []string
}

// Proxy returns c as a Proxy. After that, only Close may be called on c.
func (c *Conversation) Proxy() *Proxy {
	p := &Proxy{scope: c.scope, library: c.Library}
	events := c.caller.Events
	c.caller.Events = func(event trace.Event) {
		if event.Type == trace.Guard && !event.Failed { // not a refusal, so a hit of the scan
			p.mu.Lock()
			p.turnEnds = time.Now().Add(proxyTurn)
			p.mu.Unlock()
		}
		events(event)
	}
	return p
}

// BeginRequest is called for each request of the other host.
func (p *Proxy) BeginRequest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.turnEnds.IsZero() && time.Now().After(p.turnEnds) {
		p.turnEnds = time.Time{}
		p.guard.NewTurn()
	}
}

// Refresh reads again the lists that may have changed.
func (p *Proxy) Refresh(ctx context.Context) {
	p.host.bridge.Expire()
	p.host.Servers.refresh(ctx)
}

// Lists returns the same value until something changes.
func (p *Proxy) Lists(ctx context.Context) (*Lists, error) {
	menu, err := p.budget.Menu(ctx)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if menu == p.menu { // a change of any list makes a new one
		return p.lists, nil
	}
	resources := mergedList{key: "uri"}
	templates := mergedList{key: "uriTemplate"}
	prompts := mergedList{key: "name"}
	for _, listing := range p.host.bridge.Current() {
		own := listing.Whole()
		mask := func(item string) string { return p.guard.Mask(ctx, listing.Origin, item) }
		resources.add(listing.Origin.Name, own.Resources, mask)
		templates.add(listing.Origin.Name, own.Templates, mask)
		prompts.add(listing.Origin.Name, own.Prompts, mask)
	}
	if ctx.Err() != nil { // masking gave up halfway
		return nil, ctx.Err()
	}
	p.menu = menu
	p.lists = &Lists{menu.Listed, resources.items, templates.items, prompts.items}
	return p.lists, nil
}

// Instructions returns what the servers tell the model.
func (p *Proxy) Instructions(ctx context.Context) string {
	const longest = 2000
	if _, err := p.host.Catalogue.Table(ctx); err != nil {
		return ""
	}
	var parts []string
	for _, instruction := range p.host.Catalogue.instructions() {
		parts = append(parts, "The server "+instruction.from.Name+" says:\n"+textutil.Clip(instruction.text, longest))
	}
	return strings.Join(parts, "\n\n")
}

// Call runs the listed tool called name, and returns that too. It fails only if there is none.
func (p *Proxy) Call(ctx context.Context, name string, given gjson.Result) (*tools.Tool, tools.Result, error) {
	menu, err := p.budget.Menu(ctx)
	if err == nil && menu.Get(name) == nil { // it may be new
		p.host.Servers.refresh(ctx)
		menu, err = p.budget.Menu(ctx)
	}
	if err != nil {
		return nil, tools.Result{}, err
	}
	called := menu.Get(name)
	if called == nil {
		err := fmt.Errorf("there is no tool called %s", textutil.Brief(name, 80))
		return nil, tools.Result{}, fault.Usage(err, "list the tools again")
	}
	if given.Type != gjson.Null && !given.IsObject() {
		return called, tools.Failf("the arguments for %s must be a JSON object", name), nil
	}
	args := json.RawMessage("{}")
	if given.IsObject() {
		args = rawjson.Compact(given.Raw)
	}
	tool, args, err := menu.Unwrap(called, args)
	if err != nil {
		return called, tools.Failf("%v", err), nil
	}
	result := p.executor.Run(ctx, tool, tools.Call{Args: args})
	return called, result, nil
}

// Drop removes a held result.
func (p *Proxy) Drop(id string) {
	if folder, err := p.chat.Folder(); err == nil {
		_ = os.Remove(filepath.Join(folder, id)) // else it goes with the folder
	}
}

// Version returns a stamp that changes when the resource at uri does.
func (p *Proxy) Version(ctx context.Context, uri string) string {
	owners, uri := p.owners(p.host.bridge.Current(), uri)
	if len(owners) == 0 {
		return ""
	}
	server := owners[0].Server
	if !server.Watches(uri) {
		server.Watch(ctx, uri)
		server.Wake(ctx) // a sleeper tells no news
	}
	return strconv.Itoa(server.ResourceVersion(uri))
}

// Masking reports whether personal data is masked.
func (p *Proxy) Masking() bool { return p.guard.Masking() }

// Mask returns a text of the server called name as the other host may see it.
func (p *Proxy) Mask(ctx context.Context, name, text string) string {
	if listing := p.listingOf(name); listing != nil && text != "" {
		return p.guard.Mask(ctx, listing.Origin, text)
	}
	return text
}

// AdmitRaw returns what a server says beside its results, in the Raw form, once the guard has seen it.
func (p *Proxy) AdmitRaw(ctx context.Context, from *tools.Server, what string, raw json.RawMessage) tools.Result {
	source := guard.Source{Server: from, What: what + " of " + from.Name}
	if listing := p.listingOf(from.Name); listing != nil {
		source = p.host.Catalogue.sourceOf(listing, source.What)
	}
	return p.guard.Admit(ctx, source, tools.Result{Raw: raw}, guard.Whole)
}

// Extensions returns those that the servers declare. The first server to have one gives its settings.
func (p *Proxy) Extensions(ctx context.Context) (all rawjson.Object) {
	listings, _ := p.host.bridge.Listings(ctx) // it fails only when ctx ends
	for _, listing := range listings {
		declared := p.guard.Mask(ctx, listing.Origin, listing.Extensions)
		if guard.Scan(declared) != "" {
			continue
		}
		for _, m := range rawjson.Members(gjson.Parse(declared)) {
			if !all.Get(m.Key).Exists() {
				all.Set(m.Key, m.Raw)
			}
		}
	}
	if all.Get(mcpbridge.SkillsExtension).Exists() { // the gateway answers for this one, and reads no directories
		all.Set(mcpbridge.SkillsExtension, "{}")
	}
	return all
}

// InputSchema returns nil unless a tool of that name is listed.
func (p *Proxy) InputSchema(ctx context.Context, name string) json.RawMessage {
	menu, err := p.budget.Menu(ctx)
	if err != nil || menu.Get(name) == nil {
		return nil
	}
	return menu.Get(name).Schema
}

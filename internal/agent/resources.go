package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
)

// A Resource is something that @URI can attach, or a template for such URIs.
type Resource struct {
	URI, Name, Server string
}

// Resources waits for the servers, and returns their resources and templates.
func (h *Host) Resources(ctx context.Context) (all []Resource, _ error) {
	listings, err := h.bridge.Listings(ctx)
	for _, listing := range listings {
		for _, r := range slices.Concat(listing.Resources, listing.Templates) {
			all = append(all, Resource{URI: r.URI + r.URITemplate, Name: r.Name, Server: listing.Origin.Name})
		}
	}
	return all, err
}

// CompleteURI returns the URIs that typed could become: the resources and, for a template,
// its fixed start or what its server suggests for the first variable. It never waits for a server to start.
func (h *Host) CompleteURI(ctx context.Context, typed string) (uris []string) {
	for _, listing := range h.bridge.Current() {
		for _, resource := range listing.Resources {
			uris = append(uris, resource.URI)
		}
		for _, template := range listing.Templates {
			fixed, rest, _ := strings.Cut(template.URITemplate, "{")
			value, begun := strings.CutPrefix(typed, fixed)
			if !begun {
				uris = append(uris, fixed)
				continue
			}
			variable, _, _ := strings.Cut(strings.TrimLeft(rest, "+#"), "}")
			for _, suggestion := range listing.Server.CompleteTemplate(ctx, template.URITemplate, variable, value) {
				uris = append(uris, fixed+suggestion)
			}
		}
	}
	return uris
}

// ReadResource returns the resource at uri, which may be written server:uri.
func (c *Conversation) ReadResource(ctx context.Context, uri string) (tools.Result, error) {
	read, err := c.read(ctx, uri)
	return read.content, err
}

// A resourceCopy is a resource that has been read.
type resourceCopy struct {
	from    *mcpbridge.Listing
	uri     string // as its server knows it
	content tools.Result
}

// read tries the likeliest servers in turn. With an error, the copy names only the one that gave it, if any.
func (c *Conversation) read(ctx context.Context, written string) (resourceCopy, error) {
	listings, err := c.host.bridge.Listings(ctx)
	if err != nil {
		return resourceCopy{}, err
	}
	candidates, uri := likelyOwners(listings, c.host.env.Secrets.Keys(written)) // no server is sent the key
	return c.readFrom(ctx, candidates, uri)
}

func (c *Conversation) readFrom(
	ctx context.Context, candidates []*mcpbridge.Listing, uri string,
) (resourceCopy, error) {
	err := errors.New("no server has resources")
	var failed resourceCopy
	for _, listing := range candidates {
		var content tools.Result
		content, err = listing.Server.Read(ctx, c.caller, uri)
		if err == nil {
			return resourceCopy{listing, uri, content.Rewrite(c.host.env.Secrets.Text)}, nil
		}
		failed.from = listing
	}
	return failed, fault.WithHint(fmt.Errorf("cannot read %s: %w", uri, err),
		locale.InChat("/resources", "`agentchat mcp list`")+" shows what there is")
}

// likelyOwners returns the servers that are likeliest to have a resource, and its URI without a server's name.
func likelyOwners(listings []*mcpbridge.Listing, written string) (owners []*mcpbridge.Listing, uri string) {
	uri = written
	server, rest, _ := strings.Cut(written, ":")
	i := slices.IndexFunc(listings, func(l *mcpbridge.Listing) bool { return l.Origin.Name == server })
	if i >= 0 && !strings.HasPrefix(rest, "/") {
		listings = listings[i : i+1]
		uri = rest
	}
	best := 1
	for _, listing := range listings {
		best = max(best, listing.Fit(uri))
	}
	return slices.DeleteFunc(listings, func(l *mcpbridge.Listing) bool { return l.Fit(uri) < best }), uri
}

// sourceOf describes a server's resource or prompt to the guard, which admits it as it would a result.
func (h *Host) sourceOf(from *mcpbridge.Listing, what string) guard.Source {
	return guard.Source{Server: from.Origin, What: what, OpenWorld: h.catalogue.isOpenWorld(from)}
}

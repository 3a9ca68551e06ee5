package agent

import (
	"context"
	"slices"
	"strings"

	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
)

// A Resource is something that @URI can attach, or a template for such URIs.
type Resource struct {
	URI, Name, Server string
}

// Resources waits for the servers, and returns their resources and templates.
func (c *Catalogue) Resources(ctx context.Context) (all []Resource, _ error) {
	listings, err := c.bridge.Listings(ctx)
	for _, listing := range listings {
		for _, r := range slices.Concat(listing.Resources, listing.Templates) {
			all = append(all, Resource{URI: r.URI + r.URITemplate, Name: r.Name, Server: listing.Origin.Name})
		}
	}
	return all, err
}

// CompleteURI returns the URIs that typed could become: the resources and, for a template,
// its fixed start or what its server suggests for the first variable. It never waits for a server to start.
func (c *Catalogue) CompleteURI(ctx context.Context, typed string) (uris []string) {
	for _, listing := range c.bridge.Current() {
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

// sourceOf describes a server's resource or prompt to the guard, which admits it as it would a result.
func (c *Catalogue) sourceOf(from *mcpbridge.Listing, what string) guard.Source {
	return guard.Source{Server: from.Origin, What: what, OpenWorld: c.isOpenWorld(from)}
}

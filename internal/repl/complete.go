package repl

import (
	"context"
	"maps"
	"slices"
	"strings"

	"agentchat/internal/mcpbridge"
	"agentchat/internal/textutil"
)

// complete returns the word before the cursor and what it could become. It never waits for a server to start.
func (c chat) complete(ctx context.Context, typed string) (word string, candidates []string) {
	word = typed[strings.LastIndexAny(typed, " "+string(newlineMark))+1:]
	before := strings.Fields(strings.TrimSuffix(typed, word))
	switch {
	case strings.HasPrefix(word, "@"):
		candidates = c.uris(ctx, word[1:])
	case !strings.HasPrefix(typed, "/"):
	case len(before) == 0:
		for _, command := range commands() {
			candidates = append(candidates, "/"+command.name+" ")
		}
		for _, prompt := range c.session.Prompts() {
			candidates = append(candidates, "/"+prompt.Name+" ", "/"+prompt.FullName()+" ")
		}
	default:
		candidates = c.arguments(ctx, before, word)
	}
	slices.Sort(candidates)
	return word, slices.DeleteFunc(slices.Compact(candidates), func(candidate string) bool {
		return textutil.Visible(candidate) != candidate || strings.ContainsAny(candidate, "\n\t")
	})
}

func (c chat) listings() (listings []*mcpbridge.Listing) {
	for _, server := range c.session.Bridge.Servers() {
		if listing := server.Listing(); listing != nil {
			listings = append(listings, listing)
		}
	}
	return listings
}

func (c chat) arguments(ctx context.Context, before []string, word string) (candidates []string) {
	switch name := before[0][1:]; {
	case name == "mcp" && len(before) == 2:
		for _, server := range c.session.Bridge.Servers() {
			candidates = append(candidates, server.Name())
		}
	case name == "mcp" && len(before) == 1:
		return slices.Clone(mcpActions)
	case name == "model" && len(before) == 1:
		return slices.Collect(maps.Keys(c.session.File.Profiles))
	case name == "call" && len(before) == 1:
		return c.session.ToolNames()
	default:
		argument, value, hasValue := strings.Cut(word, "=")
		for _, prompt := range c.session.Prompts() {
			if prompt.Name != name && prompt.FullName() != name {
				continue
			}
			for _, a := range prompt.Arguments {
				candidates = append(candidates, a.Name+"=")
			}
			if hasValue {
				return prefixed(argument+"=", prompt.From.Server.CompletePrompt(ctx, prompt.Name, argument, value))
			}
		}
	}
	return candidates
}

// uris returns the resources, and for a template its fixed start or what its server suggests for the first variable.
func (c chat) uris(ctx context.Context, typed string) (uris []string) {
	for _, listing := range c.listings() {
		for _, resource := range listing.Resources {
			uris = append(uris, resource.URI)
		}
		for _, template := range listing.Templates {
			fixed, rest, _ := strings.Cut(template.URITemplate, "{")
			variable, _, _ := strings.Cut(strings.TrimLeft(rest, "+#"), "}")
			if value, begun := strings.CutPrefix(typed, fixed); begun {
				uris = append(uris, prefixed(fixed, listing.Server.CompleteTemplate(ctx, template.URITemplate, variable, value))...)
			} else {
				uris = append(uris, fixed)
			}
		}
	}
	return prefixed("@", uris)
}

func prefixed(prefix string, list []string) []string {
	for i := range list {
		list[i] = prefix + list[i]
	}
	return list
}

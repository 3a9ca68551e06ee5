// Package demo is the tools of a small shop's help desk: orders, tickets and a knowledge base.
// The chat and the server use the very same definitions.
package demo

import (
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

// Options say where the help desk keeps things.
type Options struct {
	KB      string // a folder of .md and .txt files; "" is the embedded articles
	Tickets string // the ticket store's folder, made when the first ticket is
}

// A Demo is one help desk. It is safe for concurrent use.
type Demo struct {
	kb      *knowledge
	ownKB   bool // the articles are the user's, and not samples
	tickets *tickets
}

// New checks the options and reads nothing until a tool is called.
func New(options Options) (*Demo, error) {
	kb, err := newKnowledge(options.KB)
	if err != nil {
		return nil, err
	}
	return &Demo{kb: kb, ownKB: options.KB != "", tickets: &tickets{dir: options.Tickets}}, nil
}

// Tools returns the tools that work both locally and over MCP.
func (d *Demo) Tools() []*tools.Tool {
	return []*tools.Tool{
		tools.Define("getOrderStatus", "Get an order's status and delivery date by its id.",
			tools.Hints{ReadOnly: true}, orderStatus),
		tools.Define("createTicket", "File a support ticket about a problem.",
			tools.Hints{}, d.createTicket),
		tools.Define("searchKnowledge", "Search the help articles, in English or Chinese.",
			tools.Hints{ReadOnly: true}, d.searchKnowledge),
	}
}

// Local returns the tools of a chat, whose descriptions tell the model that they are samples.
// The served ones cannot say so, since users have pinned their definitions.
func (d *Demo) Local() []*tools.Tool {
	local := append(d.Tools(), d.Escalate())
	for _, tool := range local {
		switch {
		case !tool.ReadOnly:
			tool.Description += " Demo help desk only: it reaches no real tracker or person."
		case tool.Name != "searchKnowledge" || !d.ownKB:
			tool.Description += " Demo with sample data."
		}
	}
	return local
}

// Offer returns the articles and the tickets as resources.
func (d *Demo) Offer() offer.Set {
	return offer.Set{
		Resources: []offer.Resource{d.tickets.queueResource()},
		Templates: []offer.Template{d.kb.template(), d.tickets.template()},
	}
}

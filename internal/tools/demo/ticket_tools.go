package demo

import (
	"context"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
)

const (
	queueURI       = "tickets://open"
	jsonType       = "application/json"
	maxQueue       = 1000
	maxSubject     = 500     // characters
	maxDescription = 100_000 // characters
)

type ticketArgs struct {
	Subject     string `json:"subject" jsonschema:"The problem in one line"`
	Description string `json:"description" jsonschema:"The details, with any order id"`
}

func (d *Demo) createTicket(_ context.Context, args ticketArgs) tools.Result {
	subject := strings.TrimSpace(args.Subject)
	if subject == "" {
		return tools.Failf("subject is empty; give the problem in one line")
	}
	if utf8.RuneCountInString(subject) > maxSubject {
		return tools.Failf("subject is over %d characters; move the details to description", maxSubject)
	}
	return d.submit(record{ticket: ticket{Subject: subject, Description: args.Description}})
}

type escalateArgs struct {
	Reason string `json:"reason" jsonschema:"Why a person is needed"`
}

// Escalate returns escalateToHuman, which is local only because MCP has no conversation to give it.
// The transcript is stored with the ticket and never served.
func (d *Demo) Escalate() *tools.Tool {
	const description = "Hand this conversation to a person, when the user asks for one."
	return tools.DefineWithCaller("escalateToHuman", description, tools.Hints{}, d.escalate)
}

func (d *Demo) escalate(_ context.Context, caller *tools.Caller, args escalateArgs) tools.Result {
	escalated := ticket{Subject: "Escalated conversation", Description: args.Reason, Escalated: true}
	return d.submit(record{escalated, caller.Transcript()})
}

func (d *Demo) submit(r record) tools.Result {
	if utf8.RuneCountInString(r.Description) > maxDescription {
		return tools.Failf("the ticket's text is over %d characters; shorten it", maxDescription)
	}
	filed, err := d.tickets.file(r)
	if err != nil {
		return tools.Failf("the ticket was not filed: %s", fault.Explain(err))
	}
	filed.Description = "" // the model has just written it
	return tools.Data(filed)
}

// A queue is the open tickets, without their descriptions.
type queue struct {
	Tickets []ticket `json:"tickets"`
	Notes   []string `json:"notes,omitempty"`
}

func (t *tickets) queue() (queue, error) {
	open := queue{Tickets: []ticket{}}
	numbers, err := t.numbers()
	for i, number := range numbers {
		if len(open.Tickets) == maxQueue {
			note := fmt.Sprintf("%d older tickets are not listed; read them by id", len(numbers)-i)
			open.Notes = append(open.Notes, note)
			break
		}
		found, err := t.get(ticketID(number))
		if err != nil {
			open.Notes = append(open.Notes, fault.Explain(err)) // one bad file must not hide the rest
			continue
		}
		if found.Status == statusOpen {
			found.Description = ""
			open.Tickets = append(open.Tickets, found)
		}
	}
	return open, err
}

func (t *tickets) queueResource() offer.Resource {
	return offer.Resource{
		URI: queueURI, Name: "open-tickets", MIME: jsonType,
		Description: "The open tickets of every host, newest first",
		Read:        func() (offer.Content, error) { return asJSON(t.queue()) },
		Stamp: func() string {
			numbers, _ := t.numbers() // Read reports the error
			return fmt.Sprint(len(numbers), offer.Stamp(os.Stat(t.dir)))
		},
	}
}

func (t *tickets) template() offer.Template {
	return offer.Template{
		Prefix: "tickets://", Variable: "id", Name: "ticket", Description: "One ticket in full", MIME: jsonType,
		Read: func(id string) (offer.Content, error) { return asJSON(t.get(strings.ToUpper(id))) },
		Stamp: func(id string) string {
			found, _ := t.get(strings.ToUpper(id)) // a ticket that is missing is the zero one
			return string(rawjson.Encode(found))
		},
		Complete: func(typed string) (ids []string) {
			numbers, _ := t.numbers() // there is then nothing to suggest
			for _, number := range numbers {
				if id := ticketID(number); strings.Contains(id, strings.ToUpper(typed)) {
					ids = append(ids, id)
				}
			}
			return ids
		},
	}
}

func asJSON[T any](value T, err error) (offer.Content, error) {
	return offer.Content{MIME: jsonType, Data: rawjson.Encode(value)}, err
}

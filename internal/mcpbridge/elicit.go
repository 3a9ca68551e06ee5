package mcpbridge

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpbridge/form"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Elicit puts a server's form, or the address that it wants visited, to the user.
func (q *answerer) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}
	err := q.routeQuestion(ctx, func(ctx context.Context, caller tools.Caller) error {
		response = q.elicit(ctx, caller, request.Params)
		return nil
	})
	if errors.Is(err, errAmbiguous) { // no user has declined, and the server may try again
		return nil, err
	}
	return &mcp.ElicitationResult{ElicitationResponse: response}, nil
}

func (q *answerer) elicit(
	ctx context.Context, caller tools.Caller, params mcp.ElicitationParams,
) mcp.ElicitationResponse {
	server := q.server.Name()
	asked := tools.Form{Server: server, Message: params.Message}
	if params.Mode == "url" {
		asked.URL = params.URL
	} else {
		asked.Schema = q.forms.AsWritten(params.RequestedSchema)
	}
	reply := tools.FormReply{Action: tools.Decline}
	switch {
	case caller.Form != nil:
		reply = caller.Form(ctx, asked)
	case caller.Ask != nil:
		reply = form.Ask(ctx, caller.Ask, asked)
	default:
		caller.Events.Sayf(trace.Warning, "declined a question from %s, since nobody is there to answer: %s",
			server, textutil.Brief(params.Message, 200))
	}
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseAction(reply.Action)}
	if reply.Fields != nil && asked.Schema != nil {
		response.Content = reply.Fields
	}
	return response
}

// showPages tells the user of the pages that a server wants visited before it takes a call, if err says so.
func (r *requester) showPages(caller *tools.Caller, err error) {
	if required, ok := errors.AsType[mcp.URLElicitationRequiredError](err); ok {
		for _, page := range required.Elicitations {
			r.server.eventsFor(caller).Sayf(trace.Warning, "%s wants you to visit %s first: %s",
				r.server.Name(), textutil.Visible(page.URL), textutil.Brief(page.Message, 200))
		}
	}
}

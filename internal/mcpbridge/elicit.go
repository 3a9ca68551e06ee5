package mcpbridge

import (
	"context"
	"errors"
	"net/url"

	"github.com/mark3labs/mcp-go/mcp"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Elicit puts a server's form, or the address that it wants visited, to the user.
func (r requestHandler) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}
	err := r.server.routeQuestion(ctx, func(ctx context.Context, caller tools.Caller) error {
		response = r.server.elicit(ctx, caller, request.Params)
		return nil
	})
	if errors.Is(err, errAmbiguous) { // no user has declined, and the server may try again
		return nil, err
	}
	return &mcp.ElicitationResult{ElicitationResponse: response}, nil
}

func (s *Server) elicit(
	ctx context.Context, caller tools.Caller, params mcp.ElicitationParams,
) mcp.ElicitationResponse {
	server := s.Name()
	form := tools.Form{Server: server, Message: params.Message}
	if params.Mode == "url" {
		form.URL = params.URL
	} else {
		form.Schema = s.forms.asWritten(params.RequestedSchema)
	}
	reply := tools.FormReply{Action: tools.Decline}
	switch {
	case caller.Form != nil:
		reply = caller.Form(ctx, form)
	case caller.Ask != nil:
		reply = askForm(ctx, caller.Ask, form)
	default:
		caller.Events.Sayf(trace.Warning, "declined a question from %s, since nobody is there to answer: %s",
			server, textutil.Brief(params.Message, 200))
	}
	response := mcp.ElicitationResponse{Action: mcp.ElicitationResponseAction(reply.Action)}
	if reply.Fields != nil && form.Schema != nil {
		response.Content = reply.Fields
	}
	return response
}

// askForm puts a form to a user who answers one line at a time.
func askForm(ctx context.Context, user ask.Func, form tools.Form) tools.FormReply {
	intro := locale.Sprintf("The server %s asks: %s", form.Server, form.Message)
	switch {
	case form.Schema == nil:
		// The address is shown and never opened: the user should see where it leads first.
		target, err := url.Parse(form.URL)
		onWeb := err == nil && (target.Scheme == "https" || target.Scheme == "http")
		if !onWeb {
			break
		}
		intro += "\n" + locale.Sprintf("It wants you to visit a page on %s:\n%s", target.Hostname(), target)
		if user.Confirm(ctx, intro, "Will you open it?") {
			return tools.FormReply{Action: tools.Accept}
		}
	case user.Confirm(ctx, intro, "Answer?"):
		reply, err := fillForm(ctx, user, form)
		if err != nil {
			return tools.FormReply{Action: tools.Cancel}
		}
		return reply
	}
	return tools.FormReply{Action: tools.Decline}
}

// showPages tells the user of the pages that a server wants visited before it takes a call, if err says so.
func (s *Server) showPages(caller *tools.Caller, err error) {
	if required, ok := errors.AsType[mcp.URLElicitationRequiredError](err); ok {
		for _, page := range required.Elicitations {
			s.eventsFor(caller).Sayf(trace.Warning, "%s wants you to visit %s first: %s",
				s.Name(), textutil.Visible(page.URL), textutil.Brief(page.Message, 200))
		}
	}
}

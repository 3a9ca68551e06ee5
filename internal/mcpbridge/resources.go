package mcpbridge

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/mcpbridge/resultcheck"
	"agentchat/internal/tools"
)

// completeWait is short, because the user's typing waits for it.
const completeWait = 2 * time.Second

// Read returns the resource at uri. With an error, the result's Outcome says whether that is the server's answer.
func (s *Server) Read(ctx context.Context, caller *tools.Caller, uri string) (result tools.Result, err error) {
	send := func(ctx context.Context, c *conn) (gjson.Result, error) {
		return raw(ctx, c.client.ReadResource, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	}
	reply, outcome, err := s.fetch(ctx, caller, send, uri, resultcheck.ReportResource)
	result.Outcome = outcome
	var texts []string
	for _, part := range reply.Get("contents").Array() {
		texts = append(texts, s.options.contents(part, &result))
	}
	result.Text = strings.Join(texts, "\n")
	result, _ = s.tap.markUnreadable(result)
	if caller != nil && caller.KeepRaw && err == nil {
		result.Raw = json.RawMessage(validText(reply.Raw))
	}
	return result, err
}

// fetch asks for the resource or prompt called name, and has the reply checked if the caller wants that.
func (s *Server) fetch(
	ctx context.Context, caller *tools.Caller, send func(context.Context, *conn) (gjson.Result, error),
	name string, check func(name string, reply gjson.Result, revision string, bad func(string)),
) (gjson.Result, tools.Outcome, error) {
	outcome := tools.NotSent
	revision := ""
	attempt := func(ctx context.Context, c *conn, listing *Listing, _ int64) (gjson.Result, error) {
		reply, err := send(ctx, c)
		outcome = outcomeOf(err)
		revision = listing.Protocol
		return reply, err
	}
	reply, err := s.requester.request(ctx, caller, attempt)
	if caller != nil && caller.BadResult != nil && err == nil {
		check(name, reply, revision, caller.BadResult)
	}
	return reply, outcome, err
}

// Fit says how surely the server has the resource at uri: 3 it lists it, 2 a template begins
// as it does, 1 it has resources at all, 0 it has none.
func (l *Listing) Fit(uri string) int {
	switch {
	case slices.ContainsFunc(l.Resources, func(r Resource) bool { return r.URI == uri }):
		return 3
	case slices.ContainsFunc(l.Templates, func(r Resource) bool {
		fixed, _, _ := strings.Cut(r.URITemplate, "{")
		return strings.HasPrefix(uri, fixed)
	}):
		return 2
	case l.hasResources:
		return 1
	}
	return 0
}

// A FilledPrompt is a server's answer to prompts/get.
type FilledPrompt struct {
	Messages []tools.PromptMessage
	Raw      json.RawMessage // only for a caller with KeepRaw
	Outcome  tools.Outcome   // with an error, whether that is the server's answer
}

// Prompt fills in the prompt called name.
func (s *Server) Prompt(
	ctx context.Context, caller *tools.Caller, name string, args map[string]string,
) (FilledPrompt, error) {
	request := mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: args}}
	send := func(ctx context.Context, c *conn) (gjson.Result, error) {
		return raw(ctx, c.client.GetPrompt, request)
	}
	reply, outcome, err := s.fetch(ctx, caller, send, name, resultcheck.ReportPrompt)
	filled := FilledPrompt{Outcome: outcome}
	for _, item := range reply.Get("messages").Array() {
		message := tools.PromptMessage{Role: item.Get("role").Str}
		var texts []string
		for _, block := range item.Get("content").Array() {
			texts = append(texts, s.options.block(block, &message.Content))
		}
		message.Content.Text = strings.Join(texts, "\n")
		message.Content, _ = s.tap.markUnreadable(message.Content)
		filled.Messages = append(filled.Messages, message)
	}
	if caller != nil && caller.KeepRaw && err == nil {
		filled.Raw = json.RawMessage(validText(reply.Raw))
	}
	return filled, err
}

// CompletePrompt returns the server's suggestions for an argument of a prompt.
func (s *Server) CompletePrompt(ctx context.Context, prompt, argument, typed string) []string {
	return s.complete(ctx, mcp.PromptReference{Type: "ref/prompt", Name: prompt}, argument, typed)
}

// CompleteTemplate returns the server's suggestions for a variable of a resource template.
func (s *Server) CompleteTemplate(ctx context.Context, template, variable, typed string) []string {
	return s.complete(ctx, mcp.ResourceReference{Type: "ref/resource", URI: template}, variable, typed)
}

func (s *Server) complete(ctx context.Context, ref any, name, typed string) []string {
	if s.Status().State != Running { // a key press is too short a time to start a server in
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, completeWait)
	defer cancel()
	c, _, err := s.lifecycle.current(ctx, nil)
	if err != nil || c.info.Capabilities.Completions == nil {
		return nil
	}
	params := mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteArgument{Name: name, Value: typed}}
	result, err := c.client.Complete(ctx, mcp.CompleteRequest{Params: params})
	if err != nil {
		return nil
	}
	return result.Completion.Values
}

// resourceTools let the model list and read. They are the server's tools, so the guard treats them as such.
func (s *Server) resourceTools(name string, openWorld bool) []*tools.Tool {
	hints := tools.Hints{ReadOnly: true, OpenWorld: openWorld}
	type readArgs struct {
		URI string `json:"uri"`
	}
	list := func(ctx context.Context, caller *tools.Caller, _ struct{}) tools.Result {
		_, listing, err := s.lifecycle.current(ctx, caller)
		if err != nil {
			return tools.Failf("%s", fault.Explain(err))
		}
		var lines []string
		for _, r := range slices.Concat(listing.Resources, listing.Templates) {
			line := fmt.Sprintf("%s%s (%s) %s", r.URI, r.URITemplate, r.Name, r.Description)
			lines = append(lines, strings.TrimSpace(line))
		}
		return tools.Result{Text: strings.Join(lines, "\n")}
	}
	read := func(ctx context.Context, caller *tools.Caller, args readArgs) tools.Result {
		result, err := s.Read(ctx, caller, args.URI)
		if err != nil {
			return tools.Failf("%s", fault.Explain(err))
		}
		return result
	}
	about := "Read a resource of the server " + name + " by its URI."
	reader := tools.DefineWithCaller("read_resource", about, hints, read)
	readWhole := reader.Run
	reader.Run = func(ctx context.Context, call tools.Call) tools.Result {
		result := readWhole(ctx, call)
		if call.Author == tools.ByModel {
			return s.WithoutMedia(result)
		}
		return result
	}
	return []*tools.Tool{
		tools.DefineWithCaller("list_resources", "List the resources of the server "+name+".", hints, list),
		reader,
	}
}

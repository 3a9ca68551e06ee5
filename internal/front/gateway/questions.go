package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// request is the one door for what the host is asked, and for its answer.
func (g *guest) request(ctx context.Context, method, params string) (gjson.Result, error) {
	reply, err := mcpserve.ExchangeOf(ctx).Ask(ctx, method, json.RawMessage(g.env.Secrets.Text(params)))
	return gjson.Parse(g.env.Secrets.Keys(reply.Raw)), err
}

func (g *guest) progress(ctx context.Context, event trace.Event) {
	mcpserve.ExchangeOf(ctx).Progress(event.Done, event.Total, g.proxy.Mask(ctx, event.Origin, event.Text))
}

// elicit puts a form or a page to the host's user.
func (g *guest) elicit(ctx context.Context, form tools.Form) (gjson.Result, error) {
	params := map[string]any{"message": form.Message}
	if form.Schema == nil {
		params["mode"] = "url"
		params["url"] = form.URL
		params["elicitationId"] = rand.Text()
	} else {
		params["requestedSchema"] = form.Schema
	}
	if !canElicit(ctx, form.Schema == nil) {
		return gjson.Result{}, ask.ErrNobody
	}
	return g.request(ctx, "elicitation/create", string(rawjson.Encode(params)))
}

// ask puts one of our own questions as a form with one field. Only those with choices can be asked.
func (g *guest) ask(ctx context.Context, question ask.Question) (string, error) {
	if len(question.Choices) == 0 {
		return "", ask.ErrNobody
	}
	choices := slices.Clone(question.Choices)
	if mcpserve.ExchangeOf(ctx).Shared() { // one client must not consent for the others
		choices = slices.DeleteFunc(choices, func(choice ask.Choice) bool { return choice == agent.ForGood })
	}
	if mcpserve.ExchangeOf(ctx).Anonymous() { // the next call may be another program's
		lasts := func(choice ask.Choice) bool { return choice != ask.Yes && choice != ask.No }
		choices = slices.DeleteFunc(choices, lasts)
	}
	var labels []string
	for _, choice := range choices {
		labels = append(labels, choice.Label)
	}
	field := map[string]any{"type": "string", "title": question.Prompt, "enum": labels}
	schema := map[string]any{
		"type": "object", "properties": map[string]any{"answer": field}, "required": []string{"answer"},
	}
	reply, err := g.elicit(ctx, tools.Form{Message: textutil.Safe(question.Text), Schema: rawjson.Encode(schema)})
	for _, choice := range choices {
		if reply.Get("action").Str == string(tools.Accept) && reply.Get("content.answer").Str == choice.Label {
			return choice.Key, nil
		}
	}
	return ask.No.Key, err
}

func (g *guest) form(ctx context.Context, form tools.Form) tools.FormReply {
	form.Message = attributed(form.Server, form.Message)
	reply, err := g.elicit(ctx, form)
	action := tools.FormAction(reply.Get("action").Str)
	switch {
	case errors.Is(err, ask.ErrNobody):
		g.env.Events.Sayf(trace.Warning, "declined a question from %s, since the host cannot ask", form.Server)
		return tools.FormReply{Action: tools.Decline}
	case action == tools.Accept && reply.Get("content").IsObject():
		return tools.FormReply{Action: action, Fields: json.RawMessage(reply.Get("content").Raw)}
	case action == tools.Accept, action == tools.Decline:
		return tools.FormReply{Action: action}
	}
	return tools.FormReply{Action: tools.Cancel}
}

// attributed names the asker. The host shows the gateway as that, and a server must not pass for the guard.
func attributed(server, message string) string { return "The server " + server + " asks: " + message }

// canElicit reports whether the host can show a page, or else a form.
func canElicit(ctx context.Context, page bool) bool {
	can := mcpserve.ExchangeOf(ctx).Can("elicitation")
	hasPages := can.Get("url").Exists()
	if page {
		return hasPages
	}
	return can.Get("form").Exists() || can.IsObject() && !hasPages // naming no mode means forms
}

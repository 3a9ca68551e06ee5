package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/chat"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// gatewayTurn is how long a hit of the scan suspends advance consent, where no model's turn says.
const gatewayTurn = 10 * time.Minute

// A guest is one client of the gateway: a conversation whose user and model are in another host.
// It uses only those parts of the conversation that are safe for concurrent use.
type guest struct {
	host         *Host
	conversation *Conversation

	mu       sync.Mutex
	turnEnds time.Time // zero unless the scan has had a hit
	held     []string  // the ids of its held results, oldest first
	menu     *budget.Menu
	lists    map[string]string // the result of each list's method, for menu
}

func (h *Host) newGuest() mcpserve.Backend {
	g := &guest{host: h}
	c := h.newConversation(ConversationOptions{Ask: g.ask, Chat: ChatOptions{NoSave: true}})
	c.caller.Events = g.observe
	c.caller.Progress = g.progress
	c.caller.Form = g.form
	c.caller.Sample = g.sample
	c.caller.KeepRaw = true
	c.caller.ManyQuestions = true
	c.caller.Private = true
	c.useChat(chat.New(c.chatOptions()))
	g.conversation = c
	return g
}

// Answer implements mcpserve.Backend.
func (g *guest) Answer(ctx context.Context, method string, params gjson.Result) (result json.RawMessage, err error) {
	g.endTurnIfOver()
	switch method {
	case "tools/call":
		result, err = g.call(ctx, params)
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		g.host.bridge.Expire()
		g.host.refresh(ctx)
		var list string
		list, err = g.list(ctx, method)
		result = json.RawMessage(list)
	case "resources/read":
		result, err = g.read(ctx, params.Get("uri").Str)
	case "prompts/get":
		result, err = g.prompt(ctx, params)
	case "completion/complete":
		result, err = g.complete(ctx, params)
	default:
		err = fmt.Errorf("%w: %s", mcpserve.ErrNoMethod, textutil.Brief(method, 80))
	}
	return result, err
}

// Instructions implements mcpserve.Backend.
func (g *guest) Instructions(ctx context.Context) string {
	const longest = 2000
	if _, err := g.host.catalogue.Table(ctx); err != nil {
		return ""
	}
	var parts []string
	for _, instruction := range g.host.catalogue.instructions() {
		parts = append(parts, "The server "+instruction.from.Name+" says:\n"+textutil.Clip(instruction.text, longest))
	}
	return strings.Join(parts, "\n\n")
}

// Stamp implements mcpserve.Backend.
func (g *guest) Stamp(ctx context.Context, topic string) string {
	stamp, _ := g.list(ctx, topic) // it fails only when ctx ends
	if topic == "resources/list" {
		templates, _ := g.list(ctx, "resources/templates/list")
		return stamp + templates
	}
	if stamp != "" {
		return stamp
	}
	owners, uri := g.owners(g.host.bridge.Current(), topic)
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

// Close implements mcpserve.Backend. It removes the held results.
func (g *guest) Close() { g.conversation.Close() }

func (g *guest) observe(event trace.Event) {
	if event.Type == trace.Guard && !event.Failed { // not a refusal, so a hit of the scan
		g.mu.Lock()
		g.turnEnds = time.Now().Add(gatewayTurn)
		g.mu.Unlock()
	}
	g.host.env.Events(event)
}

func (g *guest) endTurnIfOver() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.turnEnds.IsZero() && time.Now().After(g.turnEnds) {
		g.turnEnds = time.Time{}
		g.conversation.guard.NewTurn()
	}
}

func (g *guest) progress(ctx context.Context, event trace.Event) {
	message := event.Text
	if listing := g.listingOf(event.Origin); listing != nil && message != "" {
		message = g.conversation.guard.Mask(ctx, listing.Origin, message)
	}
	mcpserve.ExchangeOf(ctx).Progress(event.Done, event.Total, message)
}

// elicit puts a form or a page to the host's user.
func (g *guest) elicit(ctx context.Context, form tools.Form) (gjson.Result, error) {
	exchange := mcpserve.ExchangeOf(ctx)
	can := exchange.Can("elicitation")
	params := map[string]any{"message": form.Message}
	hasPages := can.Get("url").Exists()
	able := hasPages
	if form.Schema == nil {
		params["mode"] = "url"
		params["url"] = form.URL
		params["elicitationId"] = rand.Text()
	} else {
		params["requestedSchema"] = form.Schema
		able = can.Get("form").Exists() || can.IsObject() && !hasPages // naming no mode means forms
	}
	if !able {
		return gjson.Result{}, ask.ErrNobody
	}
	redacted := g.host.env.Secrets.Text(string(rawjson.Encode(params)))
	return exchange.Ask(ctx, "elicitation/create", json.RawMessage(redacted))
}

// ask puts one of our own questions as a form with one field. Only those with choices can be asked.
func (g *guest) ask(ctx context.Context, question ask.Question) (string, error) {
	if len(question.Choices) == 0 {
		return "", ask.ErrNobody
	}
	choices := slices.Clone(question.Choices)
	if mcpserve.ExchangeOf(ctx).Shared() { // one client must not consent for the others
		choices = slices.DeleteFunc(choices, func(choice ask.Choice) bool { return choice == guard.ForGood })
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
	// The host shows the gateway as the asker, and a server must not pass for the guard.
	form.Message = "The server " + form.Server + " asks: " + form.Message
	reply, err := g.elicit(ctx, form)
	action := tools.FormAction(reply.Get("action").Str)
	switch {
	case errors.Is(err, ask.ErrNobody):
		g.host.env.Events.Sayf(trace.Warning, "declined a question from %s, since the host cannot ask", form.Server)
		return tools.FormReply{Action: tools.Decline}
	case action == tools.Accept && reply.Get("content").IsObject():
		fields := g.host.env.Secrets.Keys(reply.Get("content").Raw)
		return tools.FormReply{Action: action, Fields: json.RawMessage(fields)}
	case action == tools.Accept, action == tools.Decline:
		return tools.FormReply{Action: action}
	}
	return tools.FormReply{Action: tools.Cancel}
}

// sample passes a server's request to the host's model. Consent to that is the host's to ask for.
func (g *guest) sample(
	ctx context.Context, server *tools.Server, sampling tools.Sampling,
) (text, model string, err error) {
	exchange := mcpserve.ExchangeOf(ctx)
	if !exchange.Can("sampling").IsObject() {
		return "", "", errors.New("the host has no model to answer with")
	}
	request := tools.Result{Text: sampling.System, Raw: sampling.Raw}
	for _, m := range sampling.Messages {
		request.Text += "\n" + m.Content.Text
	}
	source := guard.Source{Server: server, What: "a sampling request of " + server.Name}
	request = g.conversation.guard.Admit(ctx, source, request, guard.Whole)
	params := rawjson.Members(gjson.ParseBytes(request.Raw))
	params.Delete("includeContext", "_meta") // the host's context holds the other servers' output
	if request.Caution != "" {
		params.Set("systemPrompt", string(rawjson.Encode(request.Caution+"\n"+params.Get("systemPrompt").Str)))
	}
	reply, err := exchange.Ask(ctx, "sampling/createMessage", json.RawMessage(params.String()))
	for _, block := range reply.Get("content").Array() {
		text += block.Get("text").Str
	}
	if err == nil && reply.Get("stopReason").Str == "maxTokens" {
		err = tools.ErrMaxTokens
	}
	return g.host.env.Secrets.Keys(text), reply.Get("model").Str, err
}

package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
)

// A guest is one client of the gateway.
type guest struct {
	env          *agent.Env
	conversation *agent.Conversation
	proxy        *agent.Proxy
	resultBudget int

	mu      sync.Mutex
	lists   *agent.Lists
	encoded map[string]string // the result of each list's method, for lists
}

func newGuest(host *agent.Host, env *agent.Env, resultBudget int) *guest {
	g := &guest{env: env, resultBudget: resultBudget}
	caller := tools.Caller{
		Ask: g.ask, Progress: g.progress, Form: g.form,
		Client:  func(ctx context.Context) tools.Client { return mcpserve.ExchangeOf(ctx).Client() },
		KeepRaw: true, ManyQuestions: true, Private: true,
		Anonymous: func(ctx context.Context) bool { return mcpserve.ExchangeOf(ctx).Anonymous() },
	}
	options := agent.ConversationOptions{Caller: caller, Chat: agent.ChatOptions{NoSave: true}}
	g.conversation, _ = host.NewConversation(options) // with no model and no file, nothing can fail
	g.proxy = g.conversation.Proxy()
	return g
}

// Answer implements mcpserve.Backend. The guard keeps secrets out of a call and its result; this is the door for
// all else.
func (g *guest) Answer(ctx context.Context, method string, params gjson.Result) (json.RawMessage, error) {
	g.proxy.BeginRequest()
	secrets := g.env.Secrets
	passage := g.passage(ctx, params)
	ctx = tools.WithPassage(ctx, passage)
	if method == "tools/call" {
		called, result, err := g.proxy.Call(ctx, params.Get("name").Str, params.Get("arguments"))
		if err != nil {
			return nil, secrets.Error(err)
		}
		// Behind call_tool an error is for the model to read, unless it has data for the host to act on.
		refusal := passage.Refusal.Load()
		if refusal != nil && result.Failed && (!called.Internal || gjson.GetBytes(refusal.Error, "data").Exists()) {
			return nil, g.passError(ctx, refusal)
		}
		if id := result.HeldAs; id != "" {
			mcpserve.ExchangeOf(ctx).Hold(func() { g.proxy.Drop(id) })
		}
		return g.publish(called, result), nil
	}
	result, err := g.answer(ctx, method, gjson.Parse(secrets.Keys(params.Raw)))
	if refusal := passage.Refusal.Load(); err != nil && refusal != nil {
		return nil, g.passError(ctx, refusal)
	}
	return result, secrets.Error(err)
}

func (g *guest) answer(ctx context.Context, method string, params gjson.Result) (json.RawMessage, error) {
	switch method {
	case "tools/list", "prompts/list", "resources/list", "resources/templates/list":
		g.proxy.Refresh(ctx)
		list, err := g.list(ctx, method)
		return json.RawMessage(list), err
	case "resources/read":
		uri := params.Get("uri").Str
		result, err := g.proxy.ReadSkillOrResource(ctx, uri)
		caution := rawjson.Encode(map[string]string{"uri": uri, "mimeType": "text/plain", "text": result.Caution})
		return cautioned(result.Raw, result.Caution, "contents", string(caution)), err
	case "skills/list":
		g.proxy.Refresh(ctx)
		return g.proxy.ListSkills(ctx)
	case "skills/get":
		g.proxy.Refresh(ctx)
		return g.proxy.GetSkill(ctx, params.Get("uri").Str)
	case "prompts/get":
		result, err := g.proxy.Prompt(ctx, params)
		caution := `{"role":"user","content":` + mcpserve.TextBlock(result.Caution) + "}"
		return cautioned(result.Raw, result.Caution, "messages", caution), err
	case "completion/complete":
		return g.proxy.Complete(ctx, params)
	}
	return nil, fmt.Errorf("%w: %s", mcpserve.ErrNoMethod, textutil.Brief(method, 80))
}

// list returns the result of a list's method, or "" for any other.
func (g *guest) list(ctx context.Context, method string) (string, error) {
	lists, err := g.proxy.Lists(ctx)
	if err != nil {
		return "", err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if lists == g.lists {
		return g.encoded[method], nil
	}
	var definitions []string
	for _, tool := range lists.Tools {
		definitions = append(definitions, definition(tool, g.proxy.Masking()))
	}
	wrap := func(key string, items []string) string {
		return g.env.Secrets.Text(`{"` + key + `":[` + strings.Join(items, ",") + "]}")
	}
	g.lists = lists
	g.encoded = map[string]string{
		"tools/list":               wrap("tools", definitions),
		"resources/list":           wrap("resources", lists.Resources),
		"resources/templates/list": wrap("resourceTemplates", lists.Templates),
		"prompts/list":             wrap("prompts", lists.Prompts),
	}
	return g.encoded[method], nil
}

// Instructions implements mcpserve.Backend.
func (g *guest) Instructions(ctx context.Context) string { return g.proxy.Instructions(ctx) }

// Extensions implements mcpserve.Backend.
func (g *guest) Extensions(ctx context.Context) rawjson.Object { return g.proxy.Extensions(ctx) }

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
	return g.proxy.Version(ctx, g.env.Secrets.Keys(topic))
}

// Close implements mcpserve.Backend. It removes the held results.
func (g *guest) Close() { g.conversation.Close() }

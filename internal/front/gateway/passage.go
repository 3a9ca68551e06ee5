package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/mcpserve"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// connectionKeys are the members of _meta that hold for one connection only.
var connectionKeys = []string{
	"progressToken", "io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientInfo",
	"io.modelcontextprotocol/clientCapabilities", "io.modelcontextprotocol/logLevel",
	"io.modelcontextprotocol/related-task",
}

// passage returns what a request carries to a server besides its arguments.
func (g *guest) passage(ctx context.Context, params gjson.Result) *tools.Passage {
	x := mcpserve.ExchangeOf(ctx)
	if x == nil {
		return &tools.Passage{Log: func(*tools.Server, json.RawMessage) {}, Ask: g.askFor}
	}
	clean := func(raw string) gjson.Result { return gjson.Parse(g.env.Secrets.Keys(raw)) }
	p := &tools.Passage{LogLevel: x.LogLevel(), Shared: x.Shared(), Ask: g.askFor}
	p.Can = rawjson.Members(clean(x.Capabilities().String()))
	p.Meta = slices.DeleteFunc(rawjson.Members(clean(params.Get("_meta").Raw)), func(m rawjson.Member) bool {
		// Our own keys give orders to our own servers.
		return strings.HasPrefix(strings.ToLower(m.Key), "agentchat/") || slices.Contains(connectionKeys, m.Key)
	})
	if answers := params.Get("inputResponses"); answers.IsObject() {
		p.Answers = json.RawMessage(clean(answers.Raw).Raw)
	}
	p.Log = func(from *tools.Server, params json.RawMessage) {
		if !x.WantsLog(gjson.GetBytes(params, "level").Str) {
			return
		}
		log := g.proxy.AdmitRaw(ctx, from, "a log message", params)
		if log.Caution != "" {
			x.Log(rawjson.Encode(map[string]string{"level": "warning", "data": log.Caution}))
		}
		if log.Raw != nil {
			x.Log(log.Raw)
		}
	}
	return p
}

// passError returns a server's error with its code and data, once the guard has seen it.
func (g *guest) passError(ctx context.Context, refusal *tools.Refusal) error {
	admitted := g.proxy.AdmitRaw(ctx, refusal.From, "an error", refusal.Error)
	fields := gjson.ParseBytes(admitted.Raw)
	passed := &mcpserve.Error{Code: refusal.Code, Message: fields.Get("message").Str}
	if admitted.Caution != "" {
		passed.Message = admitted.Caution + "\n" + passed.Message
	}
	if data := fields.Get("data"); data.Exists() {
		passed.Data = json.RawMessage(data.Raw)
	}
	return passed
}

// askFor puts a server's requests to the host. Consent to use its model is the host's to ask for.
func (g *guest) askFor(ctx context.Context, from *tools.Server, requests rawjson.Object) (rawjson.Object, error) {
	x := mcpserve.ExchangeOf(ctx)
	var asked rawjson.Object
	var declined []string
	for _, request := range requests {
		method := gjson.Get(request.Raw, "method").Str
		params := rawjson.Members(gjson.Get(request.Raw, "params"))
		switch {
		case method == "elicitation/create":
			isPage := params.Get("mode").Str == "url"
			if !canElicit(ctx, isPage) {
				g.env.Events.Sayf(trace.Warning, "declined a question from %s, since the host cannot ask", from.Name)
				declined = append(declined, request.Key)
				continue
			}
			params.Set("message", string(rawjson.Encode(attributed(from.Name, params.Get("message").Str))))
			if isPage && !params.Get("elicitationId").Exists() { // the older revisions need one
				params.Set("elicitationId", string(rawjson.Encode(rand.Text())))
			}
		case method == "sampling/createMessage" && x.Can("sampling").IsObject():
			params = g.admitSampling(ctx, from, params)
		case method == "roots/list" && x.Can("roots").IsObject():
			params = nil
		default:
			return nil, fmt.Errorf("the host does not offer %s", textutil.Brief(method, 80))
		}
		question := fmt.Sprintf(`{"method":%q,"params":%s}`, method, g.env.Secrets.Text(params.String()))
		asked.Set(request.Key, question)
	}
	results, err := x.AskAll(ctx, asked)
	results = rawjson.Members(gjson.Parse(g.env.Secrets.Keys(results.String())))
	for _, key := range declined {
		results.Set(key, `{"action":"decline"}`)
	}
	return results, err
}

func (g *guest) admitSampling(ctx context.Context, from *tools.Server, params rawjson.Object) rawjson.Object {
	params.Delete("includeContext") // the host's context holds the other servers' output
	request := g.proxy.AdmitRaw(ctx, from, "a sampling request", json.RawMessage(params.String()))
	params = rawjson.Members(gjson.ParseBytes(request.Raw))
	if request.Caution != "" {
		params.Set("systemPrompt", string(rawjson.Encode(request.Caution+"\n"+params.Get("systemPrompt").Str)))
	}
	return params
}

// InputSchema implements mcpserve.Backend.
func (g *guest) InputSchema(ctx context.Context, tool string) json.RawMessage {
	return g.proxy.InputSchema(ctx, tool)
}

package mcpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
)

const (
	maxRounds = 100                    // of questions, for one request
	retryWait = 100 * time.Millisecond // after a round that asks nothing
)

var passedMethods = []string{"tools/call", "resources/read", "prompts/get", "completion/complete"}

// pass sends request with what another host's request carries, and puts the server's questions to that host.
func (t interceptor) pass(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	s := t.conn.server
	p := tools.PassageOf(ctx)
	listing := s.Listing()
	if p == nil || listing == nil || !slices.Contains(passedMethods, request.Method) {
		s.tap.logSent(request)
		return t.send(ctx, request)
	}
	p.Refusal.Store(nil)
	t.conn.lowerLogLevel(ctx, p.LogLevel)
	var params map[string]json.RawMessage
	if t.conn.modern.Load() || len(p.Meta) > 0 {
		params = t.conn.carrying(p, request.Params)
		request.Params = params
	}
	first := request.ID
	for round := range maxRounds {
		s.tap.logSent(request)
		response, err := t.send(ctx, request)
		if err == nil && response.Error != nil {
			p.Refusal.Store(&tools.Refusal{
				From: listing.Origin, Code: response.Error.Code,
				Error: s.withoutSecrets(rawjson.Encode(response.Error)),
			})
		}
		if err != nil || !t.needsInput(response.Result) {
			return response, err
		}
		params, err = s.answerer.answerRound(ctx, listing.Origin, params, gjson.ParseBytes(response.Result))
		if err != nil {
			return transport.NewJSONRPCErrorResponse(first, mcp.INTERNAL_ERROR, err.Error(), nil), nil
		}
		request.Params = params
		request.ID = mcp.NewRequestId(fmt.Sprintf("%v.%d", first.Value(), round+1))
	}
	return nil, fmt.Errorf("the server asked for input more than %d times", maxRounds)
}

// carrying returns own, the params that the library made, with what p carries.
func (c *conn) carrying(p *tools.Passage, own any) map[string]json.RawMessage {
	params, split := own.(map[string]json.RawMessage)
	if !split {
		params = map[string]json.RawMessage{}
		for _, m := range rawjson.Members(gjson.ParseBytes(rawjson.Encode(own))) {
			params[m.Key] = json.RawMessage(m.Raw)
		}
	}
	meta := rawjson.Members(gjson.ParseBytes(params["_meta"]))
	for _, m := range p.Meta {
		if !meta.Get(m.Key).Exists() {
			meta.Set(m.Key, m.Raw)
		}
	}
	if c.modern.Load() {
		can := slices.Clone(p.Can)
		extensions := rawjson.Members(can.Get("extensions"))
		extensions.Set(tasksExtension, "{}") // tasks are followed here
		can.Set("extensions", extensions.String())
		if len(c.server.options.Roots) > 0 {
			can.Set("roots", "{}")
		}
		meta.Set(mcp.MetaKeyClientCapabilities, can.String())
		if p.LogLevel != "" {
			meta.Set(mcp.MetaKeyLogLevel, string(rawjson.Encode(p.LogLevel)))
		}
		if p.Answers != nil {
			params["inputResponses"] = p.Answers
		}
	}
	params["_meta"] = json.RawMessage(meta.String())
	return params
}

// lowerLogLevel asks a server of an older revision for all its logs, once a host wants more than the usual ones.
func (c *conn) lowerLogLevel(ctx context.Context, level string) {
	wanted := level != "" && level != string(mcp.LoggingLevelInfo) && c.info.Capabilities.Logging != nil
	wanted = wanted && (level == string(mcp.LoggingLevelDebug) || c.server.options.LogLevel != "")
	if wanted && !c.modern.Load() && c.logsAll.CompareAndSwap(false, true) {
		request := mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelDebug}}
		_ = c.client.SetLevel(ctx, request) //nolint:staticcheck // servers still log this way
	}
}

// answerRound returns the params with which to repeat a request whose result asked for input.
func (q *answerer) answerRound(
	ctx context.Context, from *tools.Server, sent map[string]json.RawMessage, result gjson.Result,
) (map[string]json.RawMessage, error) {
	params := map[string]json.RawMessage{}
	for key, value := range sent {
		if key != "requestState" && key != "inputResponses" {
			params[key] = value
		}
	}
	if state := result.Get("requestState"); state.Exists() {
		params["requestState"] = json.RawMessage(state.Raw)
	}
	requests := rawjson.Members(result.Get("inputRequests"))
	if len(requests) == 0 {
		closedWithin(retryWait, ctx.Done())
		return params, ctx.Err()
	}
	resume := timeout.Pause(ctx)
	defer resume()
	var forHost, ours rawjson.Object
	for _, request := range requests {
		if gjson.Get(request.Raw, "method").Str == string(mcp.MethodListRoots) && len(q.server.options.Roots) > 0 {
			roots, _ := q.ListRoots(ctx, mcp.ListRootsRequest{}) // it cannot fail
			ours.Set(request.Key, string(rawjson.Encode(roots)))
		} else {
			forHost.Set(request.Key, request.Raw)
		}
	}
	answers, err := tools.PassageOf(ctx).Ask(ctx, from, forHost)
	for _, answer := range ours {
		answers.Set(answer.Key, answer.Raw)
	}
	params["inputResponses"] = json.RawMessage(answers.String())
	return params, err
}

// passes reports whether a server's request of this method goes to the calling host as it is.
func (q *answerer) passes(method mcp.MCPMethod) bool {
	options := q.server.options
	hostsRoots := method == mcp.MethodListRoots && len(options.Roots) == 0
	return options.Instance != "" && (hostsRoots || method == mcp.MethodSamplingCreateMessage)
}

var errNoRoots = errors.New("the host's roots are given only during a call, and only if no other host is served")

// passRequest puts a server's request to the host whose call caused it.
func (q *answerer) passRequest(
	ctx context.Context, request transport.JSONRPCRequest,
) (*transport.JSONRPCResponse, error) {
	if request.Method == string(mcp.MethodListRoots) {
		// A server with a session keeps its roots, so one host would choose the folders for all.
		if p := q.server.requester.calls.onlyPassage(); p == nil || p.Shared {
			return nil, errNoRoots
		}
	}
	var question, answers rawjson.Object
	question.Set("method", string(rawjson.Encode(request.Method)))
	if request.Params != nil {
		question.Set("params", string(rawjson.Encode(request.Params)))
	}
	const key = "request"
	err := q.routeQuestion(ctx, func(ctx context.Context, _ tools.Caller) (err error) {
		p := tools.PassageOf(ctx)
		listing := q.server.Listing()
		if p == nil || listing == nil {
			return errNoCall
		}
		answers, err = p.Ask(ctx, listing.Origin, rawjson.Object{{Key: key, Raw: question.String()}})
		return err
	})
	if err != nil {
		return nil, err
	}
	if !answers.Get(key).IsObject() {
		return nil, errors.New("the host gave no answer")
	}
	return transport.NewJSONRPCResultResponse(request.ID, json.RawMessage(answers.Get(key).Raw)), nil
}

// onlyPassage returns the Passage of the newest call, unless another Caller may be what the server is working for.
func (t *callTable) onlyPassage() *tools.Passage {
	calls, err := t.ofOneCaller()
	if err != nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for caller, at := range t.abandoned {
		if caller != calls[0].caller && time.Since(at) <= abandonedFor {
			return nil
		}
	}
	return tools.PassageOf(calls[len(calls)-1].ctx)
}

// passLog gives a log message to the host that is calling, unless it may be about an earlier call of someone else.
func (s *Server) passLog(params gjson.Result) {
	listing := s.Listing()
	calls := &s.requester.calls
	if p := calls.onlyPassage(); p != nil && listing != nil && !calls.servesSeveralTokens() {
		p.Log(listing.Origin, s.withoutSecrets([]byte(params.Raw)))
	}
}

// withoutSecrets hides the server's own credentials, which its logs and errors may quote.
func (s *Server) withoutSecrets(message []byte) json.RawMessage {
	return json.RawMessage(s.urlSecrets.Text(s.secrets.Text(string(message))))
}

// callAtAnyRevision is call, for a server whose tools may be able to ask only on the older revisions. On the newest,
// SDKs end such a call as an invalid request. The server is then greeted the older way, and a read is sent again.
func (r *requester) callAtAnyRevision(ctx context.Context, tool *tools.Tool, call tools.Call) tools.Result {
	s := r.server
	result := r.call(ctx, tool, call)
	p := tools.PassageOf(ctx)
	if p == nil || !result.Failed || s.protocol() != "" {
		return result
	}
	refusal := p.Refusal.Load()
	canAnswer := slices.ContainsFunc([]string{"elicitation", "sampling", "roots"}, func(capability string) bool {
		return p.Can.Get(capability).IsObject()
	})
	if refusal == nil || refusal.Code != mcp.INVALID_REQUEST || !canAnswer {
		return result
	}
	c, _, err := s.lifecycle.current(ctx, call.Caller)
	if err != nil || !c.modern.Load() || s.dialer.triedOlder.Load() {
		return result
	}
	s.dialer.prefersOlder.Store(true)
	c.sessionExpired.Store(true) // which ends it after its last call
	if c.busy.Load() == 0 {
		c.fail(errSessionExpired)
	}
	p.Refusal.Store(nil)
	if tool.ReadOnly && closedWithin(sessionExpiredWait, c.life.Done()) {
		judged := *tool
		// Only the older greeting must hold a name, so gaining one is no change.
		if _, listing, err := s.lifecycle.current(ctx, call.Caller); err == nil && tool.Server.OwnName == "" {
			judged.Server = listing.Origin
		}
		return r.call(ctx, &judged, call)
	}
	result.Text += "\nThe server may be able to ask its question only on an older revision, which is tried " +
		"from now on. The call was not repeated, since it may have begun its work."
	return result
}

// extensionsOf returns the extensions that a server declares, as a JSON object, or "" if there are none.
func extensionsOf(info *mcp.InitializeResult) string {
	extensions := rawjson.Members(gjson.ParseBytes(rawjson.Encode(info.Capabilities.Extensions)))
	extensions.Delete(tasksExtension) // they are followed here
	if len(extensions) == 0 {
		return ""
	}
	return extensions.String()
}

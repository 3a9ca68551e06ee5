package mcpserve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools/offer"
)

// A Relay serves what other servers offer, with a Backend for each client.
//
// The library's server is not used: it has one list for all clients, and decodes what must pass unchanged.
type Relay struct {
	Version string
	Self    string // the version under which this process is a client, so that it never serves itself
	Open    func() Backend
}

// A Backend answers one client. Its methods may be called at the same time.
type Backend interface {
	// Answer returns the result of a request, or ErrNoMethod. ExchangeOf(ctx) leads back to the client.
	Answer(ctx context.Context, method string, params gjson.Result) (json.RawMessage, error)
	Instructions(context.Context) string
	// Extensions returns those to declare among the capabilities.
	Extensions(context.Context) rawjson.Object
	// InputSchema returns nil unless the tool is listed.
	InputSchema(ctx context.Context, tool string) json.RawMessage
	// Stamp changes when the result of a list's method does, or the resource at a URI.
	Stamp(ctx context.Context, topic string) string
	Close()
}

// ErrNoMethod is a Backend's answer to a request that it does not know.
var ErrNoMethod = errors.New("there is no such method")

// A client is one stdio connection, one HTTP session, or one token on the stateless revision.
type client struct {
	relay   *Relay
	backend Backend
	shared  bool   // the relay has other clients too
	token   string // that it has shown, on HTTP
	life    context.Context
	end     context.CancelFunc
	slots   slots    // one for each request that the backend is working on
	news    chan any // notifications that belong to no request, on the older revisions

	anonymous bool // it stands for all that have neither a session nor a token

	logLevel atomic.Value // a string, once logging/setLevel has named one
	requests inFlight
	waiting  sync.Map // from a question's id to the *question

	mu       sync.Mutex
	revision string       // as agreed by initialize
	can      gjson.Result // its capabilities, from there too
	name     string       // and its name
	watcher  *watcher     // nil until then
}

func (r *Relay) newClient(ctx context.Context) *client {
	c := &client{relay: r, backend: r.Open(), slots: newSlots(), news: make(chan any, backlog)}
	c.life, c.end = context.WithCancel(ctx)
	return c
}

// close cancels the client's requests, and waits for them so that none leaves a file behind.
func (c *client) close() {
	c.end()
	ctx, cancel := context.WithTimeout(context.Background(), stopWait)
	defer cancel()
	c.slots.drain(ctx)
	c.backend.Close()
}

// An incoming is any message from a client.
type incoming struct {
	id       string // as JSON; "" for a notification
	method   string // "" for an answer to a question
	params   gjson.Result
	meta     rawjson.Object
	fields   rawjson.Object
	revision string
}

func (r *incoming) modern() bool { return mcp.IsModernProtocol(r.revision) }

// parseRequest returns the message in line, or else the answer that refuses it.
func parseRequest(line []byte) (*incoming, *envelope) {
	if !rawjson.Valid(line) {
		return nil, (&incoming{}).fail(mcp.PARSE_ERROR, "the message is not JSON")
	}
	r := &incoming{fields: rawjson.Members(gjson.ParseBytes(line))}
	id := r.fields.Get("id")
	hasID := id.Type == gjson.String || id.Type == gjson.Number
	if hasID {
		r.id = id.Raw
	}
	r.method = r.fields.Get("method").Str
	r.params = r.fields.Get("params")
	r.meta = rawjson.Members(r.params.Get("_meta"))
	r.revision = r.meta.Get(mcp.MetaKeyProtocolVersion).Str
	isAnswer := r.fields.Get("result").Exists() || r.fields.Get("error").Exists()
	wellFormed := r.fields.Get("jsonrpc").Str == mcp.JSONRPC_VERSION && r.method != "" && hasID == id.Exists()
	if !wellFormed && !isAnswer {
		return nil, r.fail(mcp.INVALID_REQUEST, "the message is not a JSON-RPC 2.0 request")
	}
	return r, nil
}

// An envelope is any message to a client.
type envelope struct {
	JSONRPC string                   `json:"jsonrpc"`
	ID      json.RawMessage          `json:"id,omitempty"`
	Method  string                   `json:"method,omitempty"`
	Params  any                      `json:"params,omitempty"`
	Result  json.RawMessage          `json:"result,omitempty"`
	Error   *mcp.JSONRPCErrorDetails `json:"error,omitempty"`
}

func notification(method string, params any) *envelope {
	return &envelope{JSONRPC: mcp.JSONRPC_VERSION, Method: method, Params: params}
}

func (r *incoming) fail(code int, reason string) *envelope {
	details := &mcp.JSONRPCErrorDetails{Code: code, Message: reason}
	return &envelope{JSONRPC: mcp.JSONRPC_VERSION, ID: json.RawMessage(cmp.Or(r.id, "null")), Error: details}
}

func (r *incoming) failWith(err error) *envelope {
	if passed, ok := errors.AsType[*Error](err); ok {
		return r.failAs(passed)
	}
	code := mcp.INTERNAL_ERROR
	switch {
	case errors.Is(err, ErrNoMethod):
		code = mcp.METHOD_NOT_FOUND
	case errors.Is(err, offer.ErrNotFound) && !r.modern():
		code = mcp.RESOURCE_NOT_FOUND
	case errors.Is(err, offer.ErrNotFound), fault.IsUsage(err):
		code = mcp.INVALID_PARAMS
	}
	return r.fail(code, fault.Explain(err))
}

// accept deals at once with a message that needs no answer, and returns nil. For a request it returns the work,
// which may take long, sends what precedes the answer, and gives nil if the request is cancelled.
func (c *client) accept(ctx context.Context, r *incoming) job {
	switch {
	case r.method == "":
		c.deliver(gjson.Parse(r.id).Str, r.fields.Get("result"))
		return nil
	case r.method == string(mcp.MethodNotificationCancelled):
		c.requests.cancel(r.params)
		return nil
	case r.id == "":
		return nil
	}
	can := c.greet(r)
	ctx, end := c.requests.begin(ctx, r.id)
	return func(send func(any)) any {
		defer end()
		defer context.AfterFunc(c.life, end)()
		if answer := c.answer(ctx, r, can, send); answer != nil {
			return answer
		}
		return nil
	}
}

// greet settles r's revision, and returns the capabilities that go with it.
func (c *client) greet(r *incoming) gjson.Result {
	if r.modern() {
		return r.meta.Get(mcp.MetaKeyClientCapabilities)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.method == string(mcp.MethodInitialize) && c.watcher == nil {
		c.revision = mcp.NegotiateLegacyVersion(r.params.Get("protocolVersion").Str)
		c.can = r.params.Get("capabilities")
		c.name = r.params.Get("clientInfo.name").Str
		c.watcher = newWatcher()
		go c.gatherNews(c.watcher)
	}
	r.revision = cmp.Or(c.revision, batchRevision)
	return c.can
}

// refusal returns the answer to a request that cannot be served at all, and otherwise nil.
func (r *Relay) refusal(q *incoming) *envelope {
	self := cmp.Or(q.meta.Get(mcp.MetaKeyClientInfo).Get("version").Str, q.params.Get("clientInfo.version").Str)
	switch {
	case self != "" && self == r.Self:
		return q.fail(mcp.INVALID_REQUEST, "this entry leads back to the gateway itself, so it is skipped")
	case q.modern() && !mcp.IsValidProtocolVersion(q.revision):
		unsupported := mcp.UnsupportedProtocolVersionError{Version: q.revision, Supported: mcp.ValidProtocolVersions}
		refused := q.fail(mcp.UNSUPPORTED_PROTOCOL_VERSION, "")
		*refused.Error = unsupported.JSONRPCError().Error
		return refused
	case q.modern() && !q.meta.Get(mcp.MetaKeyClientCapabilities).IsObject():
		return q.fail(mcp.INVALID_PARAMS, "_meta lacks "+mcp.MetaKeyClientCapabilities)
	}
	return nil
}

var (
	olderMethods  = []string{"initialize", "ping", "resources/subscribe", "resources/unsubscribe", "logging/setLevel"}
	newestMethods = []string{"server/discover", "subscriptions/listen"}
)

func (c *client) answer(ctx context.Context, r *incoming, can gjson.Result, send func(any)) *envelope {
	if refused := c.relay.refusal(r); refused != nil {
		return refused
	}
	foreign := newestMethods
	if r.modern() {
		foreign = olderMethods
	}
	if slices.Contains(foreign, r.method) {
		return r.failWith(fmt.Errorf("%w in revision %s: %s", ErrNoMethod, r.revision, r.method))
	}
	switch r.method {
	case "initialize", "server/discover":
		return c.succeed(r, c.describe(ctx, r))
	case "logging/setLevel":
		return c.setLevel(r)
	case "ping":
		return c.succeed(r, json.RawMessage("{}"))
	case "resources/subscribe", "resources/unsubscribe":
		return c.subscribe(ctx, r)
	case "subscriptions/listen":
		return c.listen(ctx, r, send)
	}
	x, err := c.exchangeFor(r, can)
	if err != nil {
		return r.failWith(err)
	}
	return x.attend(ctx, r, send)
}

func (c *client) describe(ctx context.Context, r *incoming) json.RawMessage {
	const capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
		`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`
	can := rawjson.Members(gjson.Parse(capabilities))
	if extensions := c.backend.Extensions(ctx); len(extensions) > 0 {
		can.Set("extensions", extensions.String())
	}
	description := map[string]any{"capabilities": json.RawMessage(can.String())}
	if r.modern() {
		description["supportedVersions"] = mcp.ValidProtocolVersions
	} else {
		description["protocolVersion"] = r.revision
		description["serverInfo"] = c.relay.info()
	}
	if text := c.backend.Instructions(ctx); text != "" {
		description["instructions"] = text
	}
	return rawjson.Encode(description)
}

func (r *Relay) info() json.RawMessage {
	return rawjson.Encode(mcp.Implementation{Name: "agentchat-gateway", Version: r.Version})
}

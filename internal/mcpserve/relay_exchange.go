package mcpserve

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

const (
	backlog      = 64 // notifications that wait for a slow client; more are dropped
	questionWait = 10 * time.Minute
)

var errNoAnswer = errors.New("the host gave no answer")

// An Exchange is the backend's work on one request. On the newest revision it outlives that request: a question is
// sent as the result, and the work waits until the client repeats the request with the answer.
type Exchange struct {
	client    *client
	subject   string // the method, and the name or URI that it was for
	can       gjson.Result
	modern    bool
	logLevel  string
	logs      chan json.RawMessage
	sender    string // the name in the request, on the newest revision
	cancel    context.CancelFunc
	progress  chan map[string]any
	questions chan *question
	withdrawn chan *question
	done      chan struct{} // closed once result and err are set
	result    json.RawMessage
	err       error
}

type question struct {
	id, method string
	params     json.RawMessage
	batch      json.RawMessage // several requests by their keys, in place of method and params
	answer     chan gjson.Result
	settled    atomic.Bool              // it has been answered or withdrawn
	parked     atomic.Pointer[Exchange] // whose request was answered with this question
	expiry     *time.Timer              // of that
}

type exchangeKey struct{}

// ExchangeOf returns the Exchange that ctx was made for, or nil.
func ExchangeOf(ctx context.Context) *Exchange {
	x, _ := ctx.Value(exchangeKey{}).(*Exchange)
	return x
}

// Can returns what the client declared of a capability.
func (x *Exchange) Can(capability string) gjson.Result { return x.can.Get(capability) }

// Shared reports whether other clients may use the same relay, as they do on HTTP.
func (x *Exchange) Shared() bool { return x.client.shared }

// Client says who sent the request.
func (x *Exchange) Client() tools.Client {
	x.client.mu.Lock()
	defer x.client.mu.Unlock()
	return tools.Client{Name: cmp.Or(x.sender, x.client.name), Token: x.client.token}
}

// Progress reports progress, if the client asked for that. It never waits.
func (x *Exchange) Progress(done, total float64, message string) {
	params := map[string]any{"progress": done}
	if total != 0 {
		params["total"] = total
	}
	if message != "" {
		params["message"] = message
	}
	select {
	case x.progress <- params:
	default:
	}
}

// Ask sends the client a request, and returns its result.
func (x *Exchange) Ask(ctx context.Context, method string, params json.RawMessage) (gjson.Result, error) {
	return x.ask(ctx, &question{method: method, params: params})
}

func (x *Exchange) ask(ctx context.Context, q *question) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, questionWait)
	defer cancel()
	q.id = rand.Text()
	q.answer = make(chan gjson.Result, 1)
	x.client.waiting.Store(q.id, q)
	defer func() {
		if q.parked.Load() == nil {
			x.client.waiting.Delete(q.id)
		}
	}()
	select {
	case x.questions <- q:
	case <-x.done:
		return gjson.Result{}, errNoAnswer
	case <-ctx.Done():
		return gjson.Result{}, errNoAnswer
	}
	select {
	case result := <-q.answer:
		if result.IsObject() {
			return result, nil
		}
	case <-ctx.Done():
		select {
		case x.withdrawn <- q:
		default:
		}
	}
	return gjson.Result{}, errNoAnswer
}

// deliver hands result to the question with that id, if this client was asked it.
func (c *client) deliver(id string, result gjson.Result) {
	if q, asked := c.waiting.Load(id); asked {
		q.(*question).settled.Store(true)
		select {
		case q.(*question).answer <- result:
		default:
		}
	}
}

// exchangeFor starts the work on r, or finds the work that r brings an answer for.
func (c *client) exchangeFor(r *incoming, can gjson.Result) (*Exchange, error) {
	subject := r.method + " " + r.params.Get("name").Str + r.params.Get("uri").Str
	if r.modern() && r.params.Get("requestState").Exists() {
		return c.resume(r, subject)
	}
	if !c.slots.TryAcquire(1) {
		return nil, fmt.Errorf("the limit is %d open requests; wait for an answer first", maxOpen)
	}
	x := &Exchange{
		sender: r.meta.Get(mcp.MetaKeyClientInfo).Get("name").Str,
		client: c, subject: subject, can: can, done: make(chan struct{}),
		progress: make(chan map[string]any, backlog), questions: make(chan *question),
		withdrawn: make(chan *question, 1),
		modern:    r.modern(), logLevel: c.logLevelFor(r), logs: make(chan json.RawMessage, backlog),
	}
	ctx, cancel := context.WithCancel(context.WithValue(c.life, exchangeKey{}, x))
	x.cancel = cancel
	go func() {
		defer c.slots.Release(1)
		defer close(x.done)
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil { // the other clients must not pay for it
				x.err = fmt.Errorf("the gateway failed: %v", cause)
			}
		}()
		x.result, x.err = c.backend.Answer(ctx, r.method, r.params)
	}()
	return x, nil
}

func (c *client) resume(r *incoming, subject string) (*Exchange, error) {
	id := r.params.Get("requestState").Str
	if found, asked := c.waiting.Load(id); asked {
		q := found.(*question)
		x := q.parked.Load()
		if x != nil && x.subject == subject && q.parked.CompareAndSwap(x, nil) {
			q.expiry.Stop()
			responses := rawjson.Members(r.params.Get("inputResponses"))
			answer := responses.Get(id)
			if q.batch != nil {
				answer = gjson.Parse(responses.String())
			}
			c.deliver(id, answer)
			c.waiting.Delete(id)
			return x, nil
		}
	}
	return nil, fault.Usage(errors.New("the requestState is unknown, used or expired"), "send the request without it")
}

// attend passes on what the work has to say, and returns the answer to r.
func (x *Exchange) attend(ctx context.Context, r *incoming, send func(any)) *envelope {
	token := r.meta.Get("progressToken")
	report := func(params map[string]any) {
		if token.Exists() {
			params["progressToken"] = json.RawMessage(token.Raw)
			send(notification("notifications/progress", params))
		}
	}
	log := func(params json.RawMessage) { send(notification("notifications/message", params)) }
	flush := func() {
		for len(x.logs) > 0 {
			log(<-x.logs)
		}
		for len(x.progress) > 0 {
			report(<-x.progress)
		}
	}
	withdraw := func(q *question) {
		if q.settled.CompareAndSwap(false, true) {
			send(notification(string(mcp.MethodNotificationCancelled), map[string]any{"requestId": q.id}))
		}
	}
	for {
		select {
		case params := <-x.progress:
			report(params)
		case params := <-x.logs:
			log(params)
		case q := <-x.questions:
			flush()
			if r.modern() {
				return x.park(r, q)
			}
			send(&envelope{JSONRPC: mcp.JSONRPC_VERSION, ID: rawjson.Encode(q.id), Method: q.method, Params: q.params})
			defer withdraw(q) // no question outlasts its request
		case q := <-x.withdrawn:
			if !r.modern() {
				withdraw(q)
			}
		case <-x.done:
			flush()
			if x.err != nil {
				return r.failWith(x.err)
			}
			return x.client.succeed(r, x.result)
		case <-ctx.Done():
			x.cancel()
			return nil
		}
	}
}

// park answers r with a question.
func (x *Exchange) park(r *incoming, q *question) *envelope {
	q.expiry = time.AfterFunc(questionWait, func() {
		x.client.waiting.Delete(q.id)
		x.cancel()
	})
	q.parked.Store(x)
	x.client.waiting.Store(q.id, q) // its asker may just have given up, and the result is still wanted
	requests := q.batch
	if requests == nil {
		requests = rawjson.Encode(map[string]any{q.id: map[string]any{"method": q.method, "params": q.params}})
	}
	result := rawjson.Encode(map[string]any{
		"resultType":    "input_required",
		"requestState":  q.id,
		"inputRequests": requests,
	})
	return &envelope{JSONRPC: mcp.JSONRPC_VERSION, ID: json.RawMessage(r.id), Result: result}
}

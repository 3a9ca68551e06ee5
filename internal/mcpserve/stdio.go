package mcpserve

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// maxRunning is how many requests of one client run at once. More wait their turn.
const maxRunning = 16

// headStart is how long a slow tool holds up later requests. A script that pipes in a quick command and then a read
// gets them in order, and the clients of a gateway, which share a connection, do not wait for each other's builds.
const headStart = 500 * time.Millisecond

// Serve answers the client on in and out until in ends or ctx does. Requests that were read before
// the end of in still get their answers.
//
// The library's own stdio server is not used: it keeps one session for the whole process, has no
// line limit, and cancels running requests at the end of input.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	c := &connection{server: s, queue: newQueue(), slots: make(chan struct{}, maxRunning)}
	c.slowSlots = make(chan struct{}, maxRunning)
	err := serveLines(ctx, loggedWriter{out, s}, func(ctx context.Context, out *lineWriter) (err error) {
		c.send = out.send
		client := newSubscriber(ctx, s)
		c.forwardDuring(client.session, func() { err = c.serve(s.core.WithContext(ctx, client), in) })
		return err
	})
	c.writing.Lock() // a write under way is finished, so that it leaves no temporary file
	defer c.writing.Unlock()
	return err
}

// A connection is one client on stdio. One goroutine reads its messages, and another starts them in order.
type connection struct {
	server    *Server
	send      func(any)
	requests  inFlight
	queue     *queue
	slots     chan struct{} // one for each request that runs in the background
	slowSlots chan struct{} // the same for slow tools, which must not crowd out the rest
	running   sync.WaitGroup
	writing   sync.Mutex // held while a tool that writes is running

	revision string // the one that the client asked for; only the reader uses it
}

// forwardDuring runs work, and returns once all that it sent to from has gone out.
func (c *connection) forwardDuring(from *session, work func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case notification := <-from.notifications:
			c.send(notification)
		case <-done:
			for len(from.notifications) > 0 {
				c.send(<-from.notifications)
			}
			return
		}
	}
}

// serve returns once in has ended and all that it held is answered.
func (c *connection) serve(ctx context.Context, in io.Reader) error {
	listenCtx, endListens := context.WithCancel(ctx) // subscriptions last while the input does
	c.running.Go(func() {
		defer endListens()
		for m := range c.queue.all {
			c.start(m)
		}
	})
	err := c.readAll(ctx, listenCtx, in)
	c.queue.close()
	c.running.Wait()
	return err
}

func (c *connection) readAll(ctx, listenCtx context.Context, in io.Reader) error {
	return eachLine(ctx, in, c.send, func(line []byte) {
		c.server.log("receive", line)
		if !isBatch(line) {
			c.receive(ctx, listenCtx, line, c.send)
			return
		}
		messages, refused := splitBatch(line, c.revision)
		if refused != nil {
			c.send(refused)
			return
		}
		receiveBatch(messages, func(message []byte, reply replyFunc) { c.receive(ctx, ctx, message, reply) }, c.send)
	})
}

// receive deals at once with the messages that must not wait behind a slow tool, and queues the others.
func (c *connection) receive(ctx, listenCtx context.Context, line []byte, reply replyFunc) {
	method := mcp.MCPMethod(gjson.GetBytes(line, "method").Str)
	switch method {
	case mcp.MethodNotificationCancelled:
		c.requests.cancel(gjson.GetBytes(line, "params"))
		reply(nil)
		return
	case mcp.MethodInitialize, mcp.MethodPing, "": // a line with no method only gets an error
		if method == mcp.MethodInitialize {
			c.revision = gjson.GetBytes(line, "params.protocolVersion").Str
		}
		reply(c.server.core.HandleMessage(ctx, line))
		return
	case mcp.MethodSubscriptionsListen:
		ctx = listenCtx
	}
	m := &message{line: line, id: gjson.GetBytes(line, "id").Raw, method: method, reply: reply}
	m.ctx, m.end = c.requests.begin(ctx, m.id)
	c.queue.push(m)
}

// start runs m, and returns when the next message may start. That is at once, unless m changes something.
func (c *connection) start(m *message) {
	switch {
	case m.ctx.Err() != nil: // cancelled while it waited
		c.finish(m, nil)
	case m.method == mcp.MethodToolsCall && c.server.slow[gjson.GetBytes(m.line, "params.name").Str]:
		c.startSlow(m)
	case m.method == mcp.MethodToolsCall && c.server.writes[gjson.GetBytes(m.line, "params.name").Str]:
		c.finish(m, c.write(m))
	case m.id == "", m.method == mcp.MethodResourcesSubscribe, m.method == mcp.MethodResourcesUnsubscribe:
		c.finish(m, c.handle(m))
	case m.method == mcp.MethodSubscriptionsListen:
		c.running.Go(func() { c.finish(m, c.listen(m)) })
	default:
		c.slots <- struct{}{}
		c.running.Go(func() {
			defer func() { <-c.slots }()
			c.finish(m, c.handle(m))
		})
	}
}

func (c *connection) startSlow(m *message) {
	done := make(chan struct{})
	c.running.Go(func() {
		defer close(done)
		select {
		case c.slowSlots <- struct{}{}:
			defer func() { <-c.slowSlots }()
		case <-m.ctx.Done():
		}
		c.finish(m, c.handle(m))
	})
	select {
	case <-done:
	case <-time.After(headStart):
	}
}

// handle returns the answer to m, or nil if m has been cancelled.
func (c *connection) handle(m *message) mcp.JSONRPCMessage {
	if m.ctx.Err() != nil {
		return nil
	}
	return c.server.core.HandleMessage(m.ctx, m.line)
}

func (c *connection) write(m *message) mcp.JSONRPCMessage {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.handle(m)
}

// listen gives the request a session of its own, and forwards that session's notifications until it is cancelled.
func (c *connection) listen(m *message) (answer mcp.JSONRPCMessage) {
	core := c.server.core
	stream := newSession()
	c.forwardDuring(stream, func() { answer = core.HandleMessage(core.WithContext(m.ctx, stream), m.line) })
	return answer
}

func (c *connection) finish(m *message, answer mcp.JSONRPCMessage) {
	switch {
	case m.ctx.Err() == nil:
	case !errors.Is(context.Cause(m.ctx), errAnswerWanted):
		answer = nil
	case answer == nil:
		answer = invalidRequest(m.line, "the request was cancelled before it ran")
	}
	m.reply(answer)
	m.end()
}

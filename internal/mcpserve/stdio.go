package mcpserve

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// maxRunning is how many requests of one client run at once. More wait their turn.
const maxRunning = 16

// Serve answers the client on in and out until in ends or ctx does. Requests that were read before
// the end of in still get their answers.
//
// The library's own stdio server is not used: it keeps one session for the whole process, has no
// line limit, and cancels running requests at the end of input.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &connection{
		server: s,
		fail:   stop,
		queue:  newQueue(),
		slots:  make(chan struct{}, maxRunning),
		out:    loggedWriter{out, s},
	}
	client := newSubscriber(ctx, s)
	go func() {
		var err error
		c.forwardDuring(client.session, func() { err = c.serve(s.core.WithContext(ctx, client), in) })
		stop(err)
	}()
	<-ctx.Done()
	c.writing.Lock() // a write under way is finished, so that it leaves no temporary file
	defer c.writing.Unlock()
	if err := context.Cause(ctx); errors.Is(err, errStream) {
		return err
	}
	return nil
}

var errStream = errors.New("the connection to the client failed")

// A connection is one client on stdio. One goroutine reads its messages, and another starts them in order.
type connection struct {
	server  *Server
	fail    context.CancelCauseFunc
	queue   *queue
	slots   chan struct{} // one for each request that runs in the background
	running sync.WaitGroup
	writing sync.Mutex // held while a tool that writes is running

	revision string // the one that the client asked for; only the reader uses it

	sending sync.Mutex
	out     io.Writer
}

func (c *connection) send(outgoing any) {
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := writeLine(c.out, outgoing); err != nil {
		c.fail(fmt.Errorf("%w: %w", errStream, err))
	}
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
		if isBatch(line) {
			c.receiveBatch(ctx, line)
		} else {
			c.receive(ctx, listenCtx, line, c.answer)
		}
	})
}

// eachLine gives each message of in to receive. It answers one that is too large through send.
func eachLine(ctx context.Context, in io.Reader, send func(any), receive func(line []byte)) error {
	lines := bufio.NewReader(in)
	for ctx.Err() == nil {
		line, err := readLine(lines)
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // PowerShell begins a pipe with one
		switch {
		case len(line) > maxMessage:
			send(oversize(line))
		case len(bytes.TrimSpace(line)) > 0:
			receive(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errStream, err)
		}
	}
	return nil
}

// readLine consumes a whole line, and returns little more than maxMessage of it.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for {
		part, err := r.ReadSlice('\n')
		if len(line) <= maxMessage {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

// receive deals at once with the messages that must not wait behind a slow tool, and queues the others.
func (c *connection) receive(ctx, listenCtx context.Context, line []byte, reply replyFunc) {
	method := mcp.MCPMethod(gjson.GetBytes(line, "method").Str)
	switch method {
	case mcp.MethodNotificationCancelled:
		c.queue.cancel(gjson.GetBytes(line, "params.requestId").Raw)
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
	m.ctx, m.cancel = context.WithCancel(ctx)
	c.queue.push(m)
}

// start runs m, and returns when the next message may start. That is at once, unless m changes something.
func (c *connection) start(m *message) {
	switch {
	case m.ctx.Err() != nil: // cancelled while it waited
		c.finish(m, nil)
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
	if m.ctx.Err() != nil {
		answer = nil
	}
	m.reply(answer)
	c.queue.forget(m)
}

// answer sends nothing for a notification or for a request that was cancelled.
func (c *connection) answer(answer mcp.JSONRPCMessage) {
	if answer != nil {
		c.send(answer)
	}
}

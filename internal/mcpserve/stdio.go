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
	c := &connection{server: s, out: loggedWriter{out, s}, fail: stop, slots: make(chan struct{}, maxRunning)}
	client := newSubscriber(ctx, s)
	go func() {
		var err error
		c.forwardDuring(client.session, func() { err = c.readAll(s.core.WithContext(ctx, client), in) })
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

type connection struct {
	server  *Server
	fail    context.CancelCauseFunc
	slots   chan struct{}
	running sync.WaitGroup
	cancels sync.Map   // a running request's id, as JSON, to its context.CancelFunc
	writing sync.Mutex // held while a tool that writes is running

	sending sync.Mutex
	out     io.Writer
}

func (c *connection) send(message any) {
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := writeLine(c.out, message); err != nil {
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

func (c *connection) readAll(ctx context.Context, in io.Reader) error {
	defer c.running.Wait()
	open, end := context.WithCancel(ctx) // subscriptions last while the input does
	defer end()
	lines := bufio.NewReader(in)
	for ctx.Err() == nil {
		line, err := readLine(lines)
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // PowerShell begins a pipe with one
		if len(line) > maxMessage {
			c.send(oversize(line))
		} else if len(bytes.TrimSpace(line)) > 0 {
			c.server.log("receive", line)
			c.dispatch(ctx, open, line)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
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

// dispatch runs the handshake and writes in the order that they came, and all else concurrently.
func (c *connection) dispatch(ctx, open context.Context, line []byte) {
	core := c.server.core
	id := gjson.GetBytes(line, "id")
	method := mcp.MCPMethod(gjson.GetBytes(line, "method").Str)
	switch {
	case method == mcp.MethodNotificationCancelled:
		if cancel, ok := c.cancels.Load(gjson.GetBytes(line, "params.requestId").Raw); ok {
			cancel.(context.CancelFunc)()
		}
	case method == mcp.MethodToolsCall && c.server.writes[gjson.GetBytes(line, "params.name").Str]:
		c.writing.Lock()
		answer := core.HandleMessage(ctx, line)
		c.writing.Unlock()
		c.answer(ctx, answer)
	case !id.Exists(), method == mcp.MethodInitialize, method == mcp.MethodResourcesSubscribe, method == mcp.MethodResourcesUnsubscribe:
		c.answer(ctx, core.HandleMessage(ctx, line))
	case method == mcp.MethodSubscriptionsListen:
		c.begin(open, id.Raw, func(ctx context.Context) (answer mcp.JSONRPCMessage) {
			stream := newSession()
			c.forwardDuring(stream, func() { answer = core.HandleMessage(core.WithContext(ctx, stream), line) })
			return answer
		})
	default:
		c.slots <- struct{}{}
		c.begin(ctx, id.Raw, func(ctx context.Context) mcp.JSONRPCMessage {
			defer func() { <-c.slots }()
			return core.HandleMessage(ctx, line)
		})
	}
}

// begin handles a request in the background, where the client can cancel it.
func (c *connection) begin(ctx context.Context, id string, handle func(context.Context) mcp.JSONRPCMessage) {
	ctx, cancel := context.WithCancel(ctx)
	c.cancels.Store(id, cancel)
	c.running.Go(func() {
		defer cancel()
		answer := handle(ctx)
		c.cancels.Delete(id)
		c.answer(ctx, answer)
	})
}

// answer sends nothing for a notification or for a request that was cancelled.
func (c *connection) answer(ctx context.Context, answer mcp.JSONRPCMessage) {
	if answer != nil && ctx.Err() == nil {
		c.send(answer)
	}
}

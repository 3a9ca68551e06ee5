package mcpserve

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Serve answers one client on in and out until in ends or ctx does. Its requests run side by side.
// Those that were read before the end of in get a few seconds to finish.
func (r *Relay) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := r.newClient(ctx)
	defer c.close()
	return serveLines(ctx, out, func(ctx context.Context, out *lineWriter) error {
		go c.forwardNews(ctx, out.send)
		var running sync.WaitGroup
		listenCtx, endListens := context.WithCancel(ctx) // subscriptions last while the input does
		err := eachLine(ctx, in, out.send, func(line []byte) {
			if work := c.receive(ctx, listenCtx, line); work != nil {
				running.Go(func() { out.send(work(out.send)) })
			}
		})
		endListens()
		c.waiting.Range(func(id, _ any) bool { // no answer can come now
			c.deliver(id.(string), gjson.Result{})
			return true
		})
		defer time.AfterFunc(stopWait, func() { out.fail(err) }).Stop()
		running.Wait()
		return err
	})
}

// A job returns the answer to a message or to a batch, or nil if there is none.
type job func(send func(any)) any

func answerWith(answer any) job { return func(func(any)) any { return answer } }

// receive takes a line in the order that it came, and returns the work that is left, if any.
func (c *client) receive(ctx, listenCtx context.Context, line []byte) job {
	if isBatch(line) {
		return c.receiveBatch(ctx, line)
	}
	r, refused := parseRequest(line)
	if refused != nil {
		return answerWith(refused)
	}
	if r.method == "subscriptions/listen" {
		ctx = listenCtx
	}
	return c.accept(ctx, r)
}

func (c *client) receiveBatch(ctx context.Context, line []byte) job {
	c.mu.Lock()
	revision := c.revision
	c.mu.Unlock()
	messages, refused := splitBatch(line, revision)
	if refused != nil {
		return answerWith(refused)
	}
	var steps []func(send func(any))
	var answers any
	receive := func(message []byte, reply replyFunc) {
		if work := c.receive(ctx, ctx, message); work != nil {
			steps = append(steps, func(send func(any)) { reply(work(send)) })
		} else {
			reply(nil)
		}
	}
	receiveBatch(messages, receive, func(all any) { answers = all })
	return func(send func(any)) any {
		for _, step := range steps {
			step(send)
		}
		return answers
	}
}

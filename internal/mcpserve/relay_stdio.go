package mcpserve

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// Serve answers one client on in and out until in ends or ctx does. Its requests run side by side.
// Those that were read before the end of in get a few seconds to finish.
func (r *Relay) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := r.newClient(ctx)
	defer c.close()
	wire := &connection{fail: stop, out: out}
	go c.forwardNews(ctx, wire.send)
	go func() {
		var running sync.WaitGroup
		listenCtx, endListens := context.WithCancel(ctx) // subscriptions last while the input does
		err := eachLine(ctx, in, wire.send, func(line []byte) {
			work := c.receive(ctx, listenCtx, line)
			if work != nil {
				running.Go(func() { wire.answer(work(wire.send)) })
			}
		})
		endListens()
		c.waiting.Range(func(id, _ any) bool { // no answer can come now
			c.deliver(id.(string), gjson.Result{})
			return true
		})
		defer time.AfterFunc(stopWait, func() { stop(err) }).Stop()
		running.Wait()
		stop(err)
	}()
	<-ctx.Done()
	if err := context.Cause(ctx); errors.Is(err, errStream) {
		return err
	}
	return nil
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
	work := c.accept(ctx, r)
	if work == nil {
		return nil
	}
	return func(send func(any)) any {
		if answer := work(send); answer != nil {
			return answer
		}
		return nil
	}
}

func (c *client) receiveBatch(ctx context.Context, line []byte) job {
	c.mu.Lock()
	revision := c.revision
	c.mu.Unlock()
	messages, refused := splitBatch(line, revision)
	if refused != nil {
		return answerWith(refused)
	}
	var jobs []job
	for _, message := range messages {
		if refused := refuseInBatch(message); refused != nil {
			jobs = append(jobs, answerWith(refused))
		} else if work := c.receive(ctx, ctx, message); work != nil {
			jobs = append(jobs, work)
		}
	}
	return func(send func(any)) any {
		var answers []any
		for _, work := range jobs {
			if answer := work(send); answer != nil {
				answers = append(answers, answer)
			}
		}
		if answers == nil {
			return nil
		}
		return answers
	}
}

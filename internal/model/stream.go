package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"agentchat/internal/model/wire"
)

// A watchdog ends a request that keeps us waiting. Time spent between reads, as on a paused pager, does not count.
type watchdog struct {
	body        io.ReadCloser
	timer       *time.Timer
	limit       time.Duration
	hasDeadline bool
}

func (w *watchdog) Read(p []byte) (int, error) {
	if !w.hasDeadline {
		w.timer.Reset(w.limit)
		defer w.timer.Stop()
	}
	return w.body.Read(p)
}

func (w *watchdog) Close() error { return w.body.Close() }

// setDeadline allows only wait more, however many keep-alives come.
func (w *watchdog) setDeadline(wait time.Duration) {
	w.hasDeadline = true
	w.timer.Reset(min(wait, w.limit))
}

// stream sends body and feeds what comes back to reply.
func (c *Client) stream(ctx context.Context, body *requestBody, reply *replyBuilder) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := c.conn.settings.IdleTimeout
	watch := &watchdog{limit: limit, timer: time.AfterFunc(limit, func() { cancel(errIdle) })}
	defer watch.timer.Stop()

	err := c.receive(ctx, body, reply, watch)
	failed, ok := errors.AsType[*failure](err)
	if ok && failed.cause != nil && errors.Is(context.Cause(ctx), errIdle) {
		return &failure{cause: fmt.Errorf("%w for %s", errIdle, limit), started: true}
	}
	return err
}

func (c *Client) receive(ctx context.Context, body *requestBody, reply *replyBuilder, watch *watchdog) error {
	events := newEventReader(watch)
	send := func(request *http.Request) (*http.Response, error) {
		response, err := c.conn.sendWithKey(request, body)
		if err == nil {
			c.window.recogniseHeader(response.Header)
			watch.body = response.Body
			response.Body = events
		}
		return response, err
	}
	stream, err := c.encoder.api.Open(ctx, wire.Connection{BaseURL: c.conn.url("").String(), Do: send})
	if err != nil {
		return err
	}
	defer stream.Close()
	read := c.encoder.api.Reader(reply, c.encoder.options(c.encoder.workarounds))
	for {
		chunk, err := stream.RecvRaw()
		if err == nil {
			c.window.recogniseChunk(chunk)
			err = cmp.Or(read(chunk), reply.checkLimits())
		}
		if said, ok := errors.AsType[wire.Error](err); ok {
			return parseFailure([]byte(said))
		}
		failed, isFailure := errors.AsType[*failure](err)
		switch {
		case err == nil:
		case isFailure:
			return failed
		case events.done || reply.ended:
			watch.setDeadline(drainWait)
			_, _ = io.Copy(io.Discard, watch)
			return nil
		case errors.Is(err, io.EOF):
			return &failure{cause: errors.New("the stream ended before the reply was complete"), started: true}
		default:
			return &failure{cause: fmt.Errorf("the stream broke: %w", err), started: true}
		}
		if reply.ended {
			watch.setDeadline(usageWait)
		}
	}
}

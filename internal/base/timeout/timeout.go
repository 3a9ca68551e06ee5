// Package timeout limits how long work may take, not counting the time that the user spends on a question.
package timeout

import (
	"context"
	"sync"
	"time"
)

// A clock counts one timeout down, except while it is paused.
type clock struct {
	outer *clock // of the enclosing timeout, if there is one

	mu      sync.Mutex
	timer   *time.Timer
	limit   time.Duration
	began   time.Time
	left    time.Duration // when the clock last started
	started time.Time
	pauses  int
	ended   bool
}

// renewedFor is how long work can keep its timeout from running out.
const renewedFor = time.Hour

type clockKey struct{}

// With is context.WithTimeoutCause, except that Pause can stop the clock.
func With(ctx context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{outer: clockOf(ctx), limit: limit, began: time.Now(), left: limit, started: time.Now()}
	c.timer = time.AfterFunc(limit, func() { cancel(cause) })
	stop := func() {
		c.end()
		cancel(nil)
	}
	return context.WithValue(ctx, clockKey{}, c), stop
}

// Pause stops every timeout that With put on ctx. After resume, each goes on with the time that it had left.
// Pauses may overlap.
func Pause(ctx context.Context) (resume func()) {
	innermost := clockOf(ctx)
	for c := innermost; c != nil; c = c.outer {
		c.pause()
	}
	return func() {
		for c := innermost; c != nil; c = c.outer {
			c.resume()
		}
	}
}

// Hold is Pause for the innermost timeout alone, which ctx must have.
func Hold(ctx context.Context) (resume func()) {
	c := clockOf(ctx)
	c.pause()
	return c.resume
}

// Renew gives the innermost timeout on ctx its whole time again, since the work has shown that it goes on.
func Renew(ctx context.Context) {
	c := clockOf(ctx)
	if c == nil || time.Since(c.began) > renewedFor {
		return
	}
	c.pause()
	defer c.resume()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left = c.limit
}

func clockOf(ctx context.Context) *clock {
	c, _ := ctx.Value(clockKey{}).(*clock)
	return c
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.started)
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 && !c.ended {
		c.started = time.Now()
		c.timer.Reset(c.left)
	}
}

func (c *clock) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	c.timer.Stop()
}

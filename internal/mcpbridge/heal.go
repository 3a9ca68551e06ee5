package mcpbridge

import (
	"context"
	"sync"
	"time"
)

const (
	healEvery    = 500 * time.Millisecond
	firstBackoff = time.Second
	maxBackoff   = time.Minute // a server that has run for this long starts from firstBackoff again
)

// retryKey marks the context of a start that nobody waits for, and which therefore asks and says nothing.
type retryKey struct{}

func isRetry(ctx context.Context) bool { return ctx.Value(retryKey{}) != nil }

// A backoff says when a server that is down is tried again.
type backoff struct {
	mu     sync.Mutex
	wait   time.Duration
	due    time.Time          // zero until the server is seen to be down
	tried  time.Time          // when the last try ended
	token  string             // the stored login when due was set; another one ends the wait
	cancel context.CancelFunc // nil unless a try is running
}

// begin returns the context for a try, or nil if it is not time for one.
func (b *backoff) begin(life context.Context, now time.Time, token string) context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cancel != nil {
		return nil
	}
	if b.due.IsZero() {
		if now.Sub(b.tried) > maxBackoff {
			b.wait = 0
		}
		b.wait = min(max(2*b.wait, firstBackoff), maxBackoff)
		b.due = now.Add(b.wait)
		b.token = token
	}
	if now.Before(b.due) && token == b.token {
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithValue(life, retryKey{}, true))
	b.cancel = cancel
	return ctx
}

func (b *backoff) end(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cancel()
	b.cancel = nil
	b.due = time.Time{}
	b.tried = now
}

// interrupt ends a try that is running, so that what the user asks for does not wait for it.
func (b *backoff) interrupt() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cancel != nil {
		b.cancel()
	}
}

// Heal starts again the servers that have failed or crashed, with backoff, until the bridge is closed.
// It calls healed with each that is back.
func (b *Bridge) Heal(healed func(*Server)) {
	for !closedWithin(healEvery, b.life.Done()) {
		for _, s := range b.Servers() {
			if !s.isDown() {
				continue
			}
			ctx := s.backoff.begin(s.life, time.Now(), s.login.StoredToken())
			if ctx == nil {
				continue
			}
			go func() {
				isBack := b.retry(ctx, s)
				s.backoff.end(time.Now())
				if isBack {
					healed(s)
				}
			}()
		}
	}
}

// isDown reports whether s should run and does not. One whose first start is not settled has no name yet.
func (s *Server) isDown() bool {
	state := s.Status().State
	name, _ := s.catalog.names()
	return (state == Failed || state == Stopped) && s.Spec.Problem == nil && name != ""
}

// retry reports whether it has started s.
func (b *Bridge) retry(ctx context.Context, s *Server) (started bool) {
	_ = s.lifecycle.exclusively(ctx, func() error { // a failure is in the server's Status
		if !s.isDown() {
			return nil
		}
		if s.Spec.Name == "" && s.Listing() == nil { // rules expect the name that it has not yet been able to give
			_, prefix := s.catalog.names()
			s.catalog.setNames("", "")
			defer func() { b.name(b.Servers(), []*Server{s}, prefix != "") }()
		}
		started = s.lifecycle.start(ctx) == nil
		return nil
	})
	return started
}

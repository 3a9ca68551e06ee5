package mcpserve

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// The limits of an account.
const (
	maxOpen = 1024 // requests that are unanswered
	maxHeld = 200  // results, since a client may stay for months
)

// An account is what the clients of one token have in use, so that they cannot use up another's share.
type account struct {
	open *semaphore.Weighted

	mu   sync.Mutex
	held []func() // each drops a held result; oldest first
}

func newAccount() *account { return &account{open: semaphore.NewWeighted(maxOpen)} }

// Hold counts a held result against the client's token. drop is called once too many newer ones are held.
func (x *Exchange) Hold(drop func()) {
	a := x.client.slots.account
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held = append(a.held, drop)
	if len(a.held) > maxHeld {
		a.held[0]()
		a.held = slices.Delete(a.held, 0, 1)
	}
}

// Anonymous reports whether the request may come from any of several programs: it has no session and no token.
func (x *Exchange) Anonymous() bool { return x.client.anonymous }

// slots are one client's open requests, which count against its account.
type slots struct {
	account *account
	own     *semaphore.Weighted
}

func newSlots() slots { return slots{newAccount(), semaphore.NewWeighted(maxOpen)} }

func (s slots) TryAcquire(n int64) bool {
	if !s.account.open.TryAcquire(n) {
		return false
	}
	if !s.own.TryAcquire(n) { // the client is closing
		s.account.open.Release(n)
		return false
	}
	return true
}

func (s slots) Release(n int64) {
	s.own.Release(n)
	s.account.open.Release(n)
}

// drain waits for the client's requests to end, and admits no more.
func (s slots) drain(ctx context.Context) { _ = s.own.Acquire(ctx, maxOpen) }

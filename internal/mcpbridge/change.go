package mcpbridge

import (
	"context"
	"slices"
	"time"

	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge/snapshot"
)

const (
	drainEvery = 50 * time.Millisecond
	swapWait   = 2 * time.Second // the longest that Listings waits for a server that takes another's place
)

// Add is Start for a bridge that is in use: nobody waits for the servers. Each spec must have a Name.
func (b *Bridge) Add(specs []serverspec.Spec, done func(*Server, error)) {
	var added []*Server
	for _, spec := range specs {
		added = append(added, b.newServer(spec))
	}
	b.mu.Lock()
	b.servers = append(b.servers, added...)
	all := slices.Clone(b.servers)
	b.mu.Unlock()
	b.name(all, added, len(all) > len(added))
	for _, s := range added {
		go s.launch(done)
	}
}

// launch starts a server that has its name, or lets it sleep.
func (s *Server) launch(done func(*Server, error)) {
	if s.Spec.Disabled {
		return
	}
	err := s.lifecycle.exclusively(s.life, func() error {
		if s.Spec.OnDemand && s.lifecycle.sleep(&snapshot.Reader{}) {
			s.catalog.setNames(s.catalog.names()) // which publishes what was cached
			return nil
		}
		return s.lifecycle.start(s.life)
	})
	if s.life.Err() == nil {
		done(s, err)
	}
}

// Remove withdraws what old offers at once, and stops it when its calls have ended.
func (b *Bridge) Remove(old *Server) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.servers = slices.DeleteFunc(b.servers, func(s *Server) bool { return s == old })
	b.retire(old)
}

// Swap is Remove, with a server of spec started in old's place and under its names.
func (b *Bridge) Swap(old *Server, spec serverspec.Spec, done func(*Server, error)) {
	next := b.newServer(spec)
	next.catalog.setNames(old.catalog.names())
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.servers, old)
	if i < 0 {
		return
	}
	b.servers[i] = next
	stopped := b.retire(old)
	launched := make(chan struct{})
	go func() {
		defer close(launched)
		if !old.isBusy() {
			<-stopped // it may hold a port or a lock that the next one needs
		}
		next.launch(done)
	}()
	earlier := b.ready
	ready := make(chan struct{})
	b.ready = ready
	go func() {
		defer close(ready)
		closedWithin(swapWait, launched)
		<-earlier
	}()
}

// retire stops old once it has no calls, and then closes the channel. The caller holds mu.
func (b *Bridge) retire(old *Server) <-chan struct{} {
	stopped := make(chan struct{})
	b.retiring[old] = true
	go func() {
		defer close(stopped)
		for !closedWithin(drainEvery, b.life.Done()) {
			if !old.isBusy() {
				break
			}
		}
		old.end()
		_, _ = old.Disable(context.Background()) // it fails only when its context ends
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.retiring, old)
	}()
	return stopped
}

func (s *Server) isBusy() bool {
	calls := &s.requester.calls
	calls.mu.Lock()
	defer calls.mu.Unlock()
	return len(calls.calls) > 0
}

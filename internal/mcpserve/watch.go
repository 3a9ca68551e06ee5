package mcpserve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// Polling sees what file notifications miss: editors that save by renaming, files that do not
// exist yet, and network drives.
const (
	pollEvery   = 250 * time.Millisecond
	longestRest = time.Minute
	maxWatched  = 1000
)

// A watcher finds out which of one client's topics change. A topic is a URI as the client spelled it, or a list.
type watcher struct {
	mu      sync.Mutex
	watched map[string]*watch
}

type watch struct {
	stamp func(context.Context) string // it changes when the topic does
	last  string
}

func newWatcher() *watcher { return &watcher{watched: map[string]*watch{}} }

func (w *watcher) add(ctx context.Context, topic string, stamp func(context.Context) string) error {
	first := stamp(ctx) // outside the lock, since it may have to start a server
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[topic] != nil {
		return nil
	}
	if len(w.watched) == maxWatched {
		return fmt.Errorf("the limit is %d subscriptions; end one first", maxWatched)
	}
	w.watched[topic] = &watch{stamp, first}
	return nil
}

func (w *watcher) remove(topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watched, topic)
}

func (w *watcher) topics() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.watched))
}

func (w *watcher) changed(ctx context.Context) (topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for topic, watch := range w.watched {
		now := watch.stamp(ctx)
		if now != watch.last && ctx.Err() == nil {
			watch.last = now
			topics = append(topics, topic)
		}
	}
	return topics
}

// poll calls tell for each change, until ctx ends.
func (w *watcher) poll(ctx context.Context, tell func(topic string)) {
	rest := pollEvery
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		began := time.Now()
		topics := w.changed(ctx)
		rest = min(max(pollEvery, 10*time.Since(began)), longestRest) // many slow stamps must not keep a core busy
		for _, topic := range topics {
			tell(topic)
		}
	}
}

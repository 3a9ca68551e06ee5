package mcpbridge

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// subscriptions are the news that a server is asked for. They outlive its connections.
type subscriptions struct {
	server *Server

	mu      sync.Mutex               // guards watched
	watched map[string]resourceWatch // by URI
}

// A resourceWatch is a subscription to one resource.
type resourceWatch struct {
	version  int
	lastUsed time.Time
}

// Watch asks to be told when the resource at uri changes, if the server can do that.
func (s *Server) Watch(ctx context.Context, uri string) {
	_ = s.lifecycle.exclusively(ctx, func() error {
		isNew := s.subscriptions.add(uri)
		if c := s.lifecycle.running(); isNew && c != nil {
			s.subscriptions.subscribe(ctx, c, []string{uri})
		}
		return nil
	})
}

// Watches reports whether Watch has been called for uri.
func (s *Server) Watches(uri string) bool { return s.subscriptions.has(uri) }

// ResourceVersion returns a number that rises with each update of a resource that is watched.
func (s *Server) ResourceVersion(uri string) int { return s.subscriptions.version(uri) }

// UnwatchIdle ends each subscription whose version nobody has asked for since the given time.
func (s *Server) UnwatchIdle(ctx context.Context, since time.Time) {
	_ = s.lifecycle.exclusively(ctx, func() error { // the next call tries again
		idle := s.subscriptions.dropIdle(since)
		if c := s.lifecycle.running(); len(idle) > 0 && c != nil {
			s.subscriptions.unsubscribe(ctx, c, idle)
		}
		return nil
	})
}

func (subs *subscriptions) add(uri string) (isNew bool) {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	watch, known := subs.watched[uri]
	subs.watched[uri] = resourceWatch{watch.version, time.Now()}
	return !known
}

func (subs *subscriptions) has(uri string) bool {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	_, known := subs.watched[uri]
	return known
}

func (subs *subscriptions) version(uri string) int {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	watch, known := subs.watched[uri]
	if known {
		subs.watched[uri] = resourceWatch{watch.version, time.Now()}
	}
	return watch.version
}

func (subs *subscriptions) noteUpdate(uri string) {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	if watch, known := subs.watched[uri]; known {
		subs.watched[uri] = resourceWatch{watch.version + 1, watch.lastUsed}
	}
}

func (subs *subscriptions) dropIdle(since time.Time) (idle []string) {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	for uri, watch := range subs.watched {
		if watch.lastUsed.Before(since) {
			idle = append(idle, uri)
			delete(subs.watched, uri)
		}
	}
	return idle
}

func (subs *subscriptions) watchedURIs() []string {
	subs.mu.Lock()
	defer subs.mu.Unlock()
	return slices.Sorted(maps.Keys(subs.watched))
}

// subscribe asks for news of the lists and of more resources. The caller holds changeLock.
func (subs *subscriptions) subscribe(ctx context.Context, c *conn, added []string) {
	canWatch := c.canWatch()
	if !c.modern.Load() { // list changes come unasked
		ctx, cancel := context.WithTimeout(ctx, optionalWait)
		defer cancel()
		for _, uri := range added {
			if canWatch {
				// If it fails, the copy that was read still holds.
				request := mcp.SubscribeRequest{Params: mcp.SubscribeParams{URI: uri}}
				_ = c.client.Subscribe(ctx, request) //nolint:staticcheck // for the older revisions
			}
		}
		return
	}
	filter := mcp.SubscriptionFilter{
		ToolsListChanged:     c.announces(toolList),
		ResourcesListChanged: c.announces(resourceList),
		PromptsListChanged:   c.announces(promptList),
	}
	if canWatch {
		filter.ResourceSubscriptions = subs.watchedURIs()
	}
	if c.stopListening != nil {
		c.stopListening()
	}
	if filter.IsEmpty() {
		return
	}
	listening, stop := context.WithCancel(c.life)
	c.stopListening = stop
	go func() {
		for wait := time.Second; ; wait = min(2*wait, time.Minute) {
			_ = c.client.Listen(listening, filter) // it ends only when the stream does
			if closedWithin(wait, listening.Done()) {
				return
			}
			subs.server.catalog.stale.Or(allLists) // news may have been missed meanwhile
		}
	}()
}

// unsubscribe tells the server of resources that are no longer watched. The caller holds changeLock.
func (subs *subscriptions) unsubscribe(ctx context.Context, c *conn, removed []string) {
	if !c.canWatch() {
		return
	}
	if c.modern.Load() {
		subs.subscribe(ctx, c, nil)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	for _, uri := range removed {
		// If it fails, the news is ignored.
		request := mcp.UnsubscribeRequest{Params: mcp.UnsubscribeParams{URI: uri}}
		_ = c.client.Unsubscribe(ctx, request) //nolint:staticcheck // for the older revisions
	}
}

func (c *conn) canWatch() bool {
	resources := c.info.Capabilities.Resources
	return resources != nil && resources.Subscribe
}

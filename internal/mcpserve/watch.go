package mcpserve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// Polling sees what file notifications miss: editors that save by renaming, files that do not
// exist yet, and network drives.
const (
	pollEvery  = 250 * time.Millisecond
	maxWatched = 1000
)

// A watcher tells one client when the resources that it subscribed to change.
type watcher struct {
	start func() // begins polling, so that a client with no subscription costs nothing

	mu      sync.Mutex
	watched map[string]*watch // by the URI as the client spelled it
}

type watch struct {
	stamp func() string
	last  string
}

// newWatcher returns a watcher that lasts as long as ctx. Its notifications carry meta.
func newWatcher(ctx context.Context, to chan<- mcp.JSONRPCNotification, meta map[string]any) *watcher {
	w := &watcher{watched: map[string]*watch{}}
	w.start = sync.OnceFunc(func() { go w.poll(ctx, to, meta) })
	return w
}

func (w *watcher) add(s *Server, uri string) error {
	found, ok := s.find(uri)
	if !ok {
		return unknownResource(uri)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched[uri] != nil {
		return nil
	}
	if len(w.watched) == maxWatched {
		return fmt.Errorf("the limit is %d subscriptions; end one first", maxWatched)
	}
	w.watched[uri] = &watch{found.Stamp, found.Stamp()}
	w.start()
	return nil
}

func (w *watcher) remove(uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.watched, uri)
}

func (w *watcher) uris() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.watched))
}

func (w *watcher) changed() (uris []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for uri, watch := range w.watched {
		if now := watch.stamp(); now != watch.last {
			watch.last = now
			uris = append(uris, uri)
		}
	}
	return uris
}

func (w *watcher) poll(ctx context.Context, to chan<- mcp.JSONRPCNotification, meta map[string]any) {
	wait := pollEvery
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began := time.Now()
		uris := w.changed()
		wait = max(pollEvery, 10*time.Since(began)) // many slow stamps must not keep a core busy
		for _, uri := range uris {
			updated := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
			updated.Method = mcp.MethodNotificationResourceUpdated
			updated.Params = mcp.NotificationParams{Meta: meta, AdditionalFields: map[string]any{"uri": uri}}
			select {
			case <-ctx.Done():
				return
			case to <- updated:
			}
		}
	}
}

func (s *Server) addSubscriptions(hooks *server.Hooks) {
	hooks.AddBeforeSubscriptionsListen(s.watchForListener)
	// Stateless HTTP has nowhere to send an older revision's updates, so it neither offers nor takes them.
	stateless := func(ctx context.Context) bool {
		_, ok := server.ClientSessionFromContext(ctx).(subscriber)
		return !ok
	}
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		if resources := result.Capabilities.Resources; resources != nil && stateless(ctx) {
			resources.Subscribe = false
		}
	})
	hooks.AddOnRequestInitialization(func(ctx context.Context, _, message any) error {
		raw, _ := message.(json.RawMessage)
		subscribes := gjson.GetBytes(raw, "method").Str == string(mcp.MethodResourcesSubscribe)
		if !subscribes || !stateless(ctx) {
			return nil
		}
		modern := gjson.GetBytes(raw, "params._meta.*/clientCapabilities").Exists()
		if !modern {
			return errors.New("resources/subscribe needs stdio; " +
				"over HTTP, use subscriptions/listen of revision 2026-07-28")
		}
		return nil
	})
}

// watchForListener serves subscriptions/listen, the newest revision's way to subscribe, for as
// long as that request lasts. The library acknowledges the URIs that this leaves in the request.
func (s *Server) watchForListener(ctx context.Context, id any, request *mcp.SubscriptionsListenRequest) {
	notifications := server.ClientSessionFromContext(ctx).NotificationChannel()
	w := newWatcher(ctx, notifications, map[string]any{mcp.MetaKeySubscriptionID: id})
	wanted := &request.Params.Notifications.ResourceSubscriptions
	*wanted = slices.DeleteFunc(*wanted, func(uri string) bool { return w.add(s, uri) != nil })
}

package mcpserve

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// subscribeFunc returns what adds a resource to w. Its updates carry meta, and go out until ctx ends.
func (s *Server) subscribeFunc(
	ctx context.Context, w *watcher, to chan<- mcp.JSONRPCNotification, meta map[string]any,
) func(uri string) error {
	tell := func(uri string) {
		updated := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
		updated.Method = mcp.MethodNotificationResourceUpdated
		updated.Params = mcp.NotificationParams{Meta: meta, AdditionalFields: map[string]any{"uri": uri}}
		select {
		case <-ctx.Done():
		case to <- updated:
		}
	}
	start := sync.OnceFunc(func() { go w.poll(ctx, tell) }) // a client with no subscription costs nothing
	return func(uri string) error {
		found, ok := s.find(uri)
		if !ok {
			return unknownResource(uri)
		}
		start()
		return w.add(ctx, uri, func(context.Context) string { return found.Stamp() })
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
	subscribe := s.subscribeFunc(ctx, newWatcher(), notifications, map[string]any{mcp.MetaKeySubscriptionID: id})
	wanted := &request.Params.Notifications.ResourceSubscriptions
	*wanted = slices.DeleteFunc(*wanted, func(uri string) bool { return subscribe(uri) != nil })
}

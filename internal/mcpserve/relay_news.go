package mcpserve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
)

// listTopics has the lists, by their names in a subscription's filter.
var listTopics = map[string]string{
	"toolsListChanged": "tools/list", "promptsListChanged": "prompts/list", "resourcesListChanged": "resources/list",
}

// watch adds a list or a resource to w.
func (c *client) watch(ctx context.Context, w *watcher, topic string) error {
	return w.add(ctx, topic, func(ctx context.Context) string { return c.backend.Stamp(ctx, topic) })
}

// changeOf returns the notification that topic has changed. It carries meta, if there is any.
func changeOf(topic string, meta map[string]any) *envelope {
	params := map[string]any{}
	if meta != nil {
		params["_meta"] = meta
	}
	if slices.Contains(slices.Collect(maps.Values(listTopics)), topic) {
		return notification("notifications/"+topic+"_changed", params)
	}
	params["uri"] = topic
	return notification(mcp.MethodNotificationResourceUpdated, params)
}

// gatherNews serves the older revisions, where news of the lists comes unasked.
func (c *client) gatherNews(w *watcher) {
	for _, topic := range listTopics {
		_ = c.watch(c.life, w, topic) // they are the first
	}
	w.poll(c.life, func(topic string) {
		select {
		case c.news <- changeOf(topic, nil):
		default: // nobody listens
		}
	})
}

func (c *client) forwardNews(ctx context.Context, send func(any)) {
	for {
		select {
		case message := <-c.news:
			send(message)
		case <-ctx.Done():
			return
		}
	}
}

func (c *client) subscribe(ctx context.Context, r *incoming) *envelope {
	c.mu.Lock()
	wanted := c.watcher
	c.mu.Unlock()
	uri := r.params.Get("uri").Str
	var err error
	switch {
	case wanted == nil:
		err = errors.New("send initialize first")
	case r.method == string(mcp.MethodResourcesUnsubscribe):
		wanted.remove(uri)
	default:
		err = c.watch(ctx, wanted, uri)
	}
	if err != nil {
		return r.fail(mcp.INVALID_REQUEST, err.Error())
	}
	return c.succeed(r, json.RawMessage("{}"))
}

// listen serves subscriptions/listen until it is cancelled.
func (c *client) listen(ctx context.Context, r *incoming, send func(any)) *envelope {
	if !c.slots.TryAcquire(1) {
		return r.fail(mcp.INTERNAL_ERROR, fmt.Sprintf("the limit is %d open requests; end one first", maxOpen))
	}
	defer c.slots.Release(1)
	wanted := newWatcher()
	filter := r.params.Get("notifications")
	granted := map[string]any{}
	for key, topic := range listTopics {
		if filter.Get(key).Bool() && c.watch(ctx, wanted, topic) == nil {
			granted[key] = true
		}
	}
	var uris []string
	for _, uri := range filter.Get("resourceSubscriptions").Array() {
		if c.watch(ctx, wanted, uri.Str) == nil {
			uris = append(uris, uri.Str)
			granted["resourceSubscriptions"] = uris
		}
	}
	meta := map[string]any{mcp.MetaKeySubscriptionID: json.RawMessage(r.id)}
	params := map[string]any{"_meta": meta, "notifications": granted}
	send(notification(mcp.MethodNotificationSubscriptionsAcknowledged, params))
	wanted.poll(ctx, func(topic string) { send(changeOf(topic, meta)) })
	return nil
}

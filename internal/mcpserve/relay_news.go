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
)

// listTopics has the lists, by their names in a subscription's filter.
var listTopics = map[string]string{
	"toolsListChanged": "tools/list", "promptsListChanged": "prompts/list", "resourcesListChanged": "resources/list",
}

// topics are the lists and resources whose changes a client wants to hear of.
type topics struct {
	backend Backend

	mu     sync.Mutex
	stamps map[string]string
}

func (t *topics) add(ctx context.Context, topic string) error {
	stamp := t.backend.Stamp(ctx, topic)
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.stamps) >= maxWatched {
		return fmt.Errorf("the limit is %d subscriptions; end one first", maxWatched)
	}
	if t.stamps == nil {
		t.stamps = map[string]string{}
	}
	t.stamps[topic] = stamp
	return nil
}

func (t *topics) remove(topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.stamps, topic)
}

func (t *topics) changed(ctx context.Context) (changed []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for topic, last := range t.stamps {
		now := t.backend.Stamp(ctx, topic)
		if now != last && ctx.Err() == nil {
			t.stamps[topic] = now
			changed = append(changed, topic)
		}
	}
	return changed
}

// tell sends a notification for each change until ctx ends. They carry meta, if there is any.
func (t *topics) tell(ctx context.Context, meta map[string]any, send func(any)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery):
		}
		for _, topic := range t.changed(ctx) {
			params := map[string]any{}
			if meta != nil {
				params["_meta"] = meta
			}
			method := "notifications/" + topic + "_changed"
			if !slices.Contains(slices.Collect(maps.Values(listTopics)), topic) {
				method = mcp.MethodNotificationResourceUpdated
				params["uri"] = topic
			}
			send(notification(method, params))
		}
	}
}

// tellOfLists is tell for the older revisions, where news of the lists comes unasked.
func (t *topics) tellOfLists(ctx context.Context, news chan<- any) {
	for _, topic := range listTopics {
		_ = t.add(ctx, topic) // they are the first
	}
	t.tell(ctx, nil, func(message any) {
		select {
		case news <- message:
		default: // nobody listens
		}
	})
}

func (c *client) subscribe(ctx context.Context, r *incoming) *envelope {
	c.mu.Lock()
	wanted := c.topics
	c.mu.Unlock()
	uri := r.params.Get("uri").Str
	var err error
	switch {
	case wanted == nil:
		err = errors.New("send initialize first")
	case r.method == string(mcp.MethodResourcesUnsubscribe):
		wanted.remove(uri)
	default:
		err = wanted.add(ctx, uri)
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
	wanted := &topics{backend: c.backend}
	filter := r.params.Get("notifications")
	granted := map[string]any{}
	for key, topic := range listTopics {
		if filter.Get(key).Bool() && wanted.add(ctx, topic) == nil {
			granted[key] = true
		}
	}
	var uris []string
	for _, uri := range filter.Get("resourceSubscriptions").Array() {
		if wanted.add(ctx, uri.Str) == nil {
			uris = append(uris, uri.Str)
			granted["resourceSubscriptions"] = uris
		}
	}
	meta := map[string]any{mcp.MetaKeySubscriptionID: json.RawMessage(r.id)}
	params := map[string]any{"_meta": meta, "notifications": granted}
	send(notification(mcp.MethodNotificationSubscriptionsAcknowledged, params))
	wanted.tell(ctx, meta, send)
	return nil
}

package mcpbridge

import (
	"cmp"
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/timeout"
	"agentchat/internal/trace"
)

// onNotification runs on the connection's reader, so it must not make a request: it only takes note.
func (s *Server) onNotification(notification mcp.JSONRPCNotification) {
	params := gjson.ParseBytes(rawjson.Encode(notification.Params.AdditionalFields))
	switch notification.Method {
	case mcp.MethodNotificationToolsListChanged:
		s.stale.Or(toolList)
	case mcp.MethodNotificationResourcesListChanged:
		s.stale.Or(resourceList)
	case mcp.MethodNotificationPromptsListChanged:
		s.stale.Or(promptList)
	case mcp.MethodNotificationResourceUpdated:
		s.mu.Lock()
		defer s.mu.Unlock()
		uri := params.Get("uri").Str
		if watch, known := s.watched[uri]; known {
			watch.version++
			s.watched[uri] = watch
		}
	case "notifications/tasks/status", "notifications/tasks":
		s.noteTaskChange(params.Get("taskId").Str)
	case "notifications/progress":
		call := s.calls.byToken(params.Get("progressToken").Int())
		if call == nil {
			return // the call is over
		}
		timeout.Renew(call.ctx)
		report := s.eventsFor(call.caller)
		if call.caller != nil && call.caller.Progress != nil {
			report = func(event trace.Event) { call.caller.Progress(call.ctx, event) }
		}
		report(trace.Event{
			Type:   trace.Progress,
			Origin: s.Name(),
			Text:   params.Get("message").Str,
			Done:   params.Get("progress").Num,
			Total:  params.Get("total").Num,
		})
	case "notifications/message":
		events := s.options.Events
		if calls, err := s.calls.ofOneCaller(); err == nil {
			events = s.eventsFor(calls[0].caller)
		}
		text := cmp.Or(params.Get("level").Str, "log") + ": " + params.Get("data").String()
		events(trace.Event{Type: trace.Log, Origin: s.Name(), Text: text})
	}
}

// subscribe asks for news of the lists and of more resources. The caller holds changeLock.
func (s *Server) subscribe(ctx context.Context, c *conn, added []string) {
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
		filter.ResourceSubscriptions = s.watchedURIs()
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
			s.stale.Or(allLists) // news may have been missed meanwhile
		}
	}()
}

// unsubscribe tells the server of resources that are no longer watched. The caller holds changeLock.
func (s *Server) unsubscribe(ctx context.Context, c *conn, removed []string) {
	if !c.canWatch() {
		return
	}
	if c.modern.Load() {
		s.subscribe(ctx, c, nil)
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

package mcpbridge

import (
	"cmp"
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/rawjson"
	"agentchat/internal/trace"
)

// notified runs on the connection's reader, so it must not make a request: it only takes note.
func (s *Server) notified(notification mcp.JSONRPCNotification) {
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
		if _, watched := s.watched[params.Get("uri").Str]; watched {
			s.watched[params.Get("uri").Str]++
		}
	case "notifications/progress":
		call := s.calls.byToken(params.Get("progressToken").Int())
		if call == nil {
			return // the call is over
		}
		s.eventsFor(call.caller)(trace.Event{Type: trace.Progress, Origin: s.Name(), Text: params.Get("message").Str, Done: params.Get("progress").Num, Total: params.Get("total").Num})
	case "notifications/message":
		events := s.options.Events
		if calls, err := s.calls.ofOneCaller(); err == nil {
			events = s.eventsFor(calls[0].caller)
		}
		events(trace.Event{Type: trace.Log, Origin: s.Name(), Text: cmp.Or(params.Get("level").Str, "log") + ": " + params.Get("data").String()})
	}
}

// subscribe asks for news of the lists and of more resources. The caller has the server's turn.
func (s *Server) subscribe(ctx context.Context, c *conn, added []string) {
	can := c.hello.Capabilities
	canWatch := can.Resources != nil && can.Resources.Subscribe
	if !c.modern.Load() { // list changes come unasked
		ctx, cancel := context.WithTimeout(ctx, optionalWait)
		defer cancel()
		for _, uri := range added {
			if canWatch {
				_ = c.client.Subscribe(ctx, mcp.SubscribeRequest{Params: mcp.SubscribeParams{URI: uri}}) //nolint:staticcheck // the older way; if it fails, the copy that was read still holds
			}
		}
		return
	}
	filter := mcp.SubscriptionFilter{
		ToolsListChanged:     can.Tools != nil && can.Tools.ListChanged,
		ResourcesListChanged: can.Resources != nil && can.Resources.ListChanged,
		PromptsListChanged:   can.Prompts != nil && can.Prompts.ListChanged,
	}
	if canWatch {
		filter.ResourceSubscriptions = s.watchedURIs()
	}
	if filter.IsEmpty() {
		return
	}
	if c.unlisten != nil {
		c.unlisten()
	}
	listening, stop := context.WithCancel(c.life)
	c.unlisten = stop
	go func() {
		for wait := time.Second; ; wait = min(2*wait, time.Minute) {
			_ = c.client.Listen(listening, filter) // it ends only when the stream does
			if closedWithin(wait, listening.Done()) {
				return
			}
			s.stale.Or(everything) // news may have been missed meanwhile
		}
	}()
}

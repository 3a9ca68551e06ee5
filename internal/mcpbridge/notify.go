package mcpbridge

import (
	"cmp"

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
		s.catalog.stale.Or(toolList)
	case mcp.MethodNotificationResourcesListChanged:
		s.catalog.stale.Or(resourceList)
	case mcp.MethodNotificationPromptsListChanged:
		s.catalog.stale.Or(promptList)
	case mcp.MethodNotificationResourceUpdated:
		s.subscriptions.noteUpdate(params.Get("uri").Str)
	case "notifications/tasks/status", "notifications/tasks":
		s.requester.noteTaskChange(params.Get("taskId").Str)
	case "notifications/progress":
		call := s.requester.calls.byToken(params.Get("progressToken").Int())
		if call == nil {
			return // the call is over
		}
		if !s.Spec.Workspace { // a command that prints without end must still time out
			timeout.Renew(call.ctx)
		}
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
		s.passLog(params)
		text := cmp.Or(params.Get("level").Str, "log") + ": " + params.Get("data").String()
		s.eventsOfCall()(trace.Event{Type: trace.Log, Origin: s.Name(), Text: text})
	}
}

// Package mcpserve publishes Tools, resources and prompts as an MCP server, on stdio or HTTP.
package mcpserve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agentchat/internal/base/fault"
	"agentchat/internal/tools"
	"agentchat/internal/tools/offer"
	"agentchat/internal/trace"
)

// maxMessage is the most that a client may send at once, on either transport.
const maxMessage = 16 << 20

// A Server may serve several clients at once.
type Server struct {
	wire   io.Writer // nil keeps no log
	core   *server.MCPServer
	offer  offer.Set
	writes map[string]bool // the tools that are not read-only
	slow   map[string]bool
}

// New returns a server of list and of all that sets offer.
func New(version string, list []*tools.Tool, sets ...offer.Set) *Server {
	s := &Server{writes: map[string]bool{}, slow: map[string]bool{}}
	for _, set := range sets {
		s.offer.Resources = append(s.offer.Resources, set.Resources...)
		s.offer.Templates = append(s.offer.Templates, set.Templates...)
		s.offer.Prompts = append(s.offer.Prompts, set.Prompts...)
	}
	hooks := &server.Hooks{}
	options := []server.ServerOption{
		server.WithHooks(hooks),
		server.WithRecovery(),
		server.WithResourceRecovery(),
		server.WithToolCapabilities(false),
	}
	if len(s.offer.Resources)+len(s.offer.Templates) > 0 {
		options = append(options, server.WithResourceCapabilities(true, false))
	}
	if len(sets) > 0 {
		options = append(options,
			server.WithCompletions(),
			server.WithPromptCompletionProvider(completer{s.offer}),
			server.WithResourceCompletionProvider(completer{s.offer}))
	}
	s.core = server.NewMCPServer("agentchat", version, options...)
	for _, tool := range list {
		s.addTool(tool)
	}
	for _, prompt := range s.offer.Prompts {
		s.addPrompt(prompt)
	}
	s.addResources(hooks)
	s.addSubscriptions(hooks)
	return s
}

// addTool leaves validation to the tool, so that it answers the same here as in a chat.
func (s *Server) addTool(tool *tools.Tool) {
	s.writes[tool.Name] = !tool.ReadOnly
	s.slow[tool.Name] = tool.Slow
	definition := mcp.NewToolWithRawSchema(tool.Name, tool.Description, tool.Schema)
	definition.Annotations = mcp.ToolAnnotation{
		ReadOnlyHint: new(tool.ReadOnly), DestructiveHint: new(tool.Destructive), OpenWorldHint: new(tool.OpenWorld),
	}
	s.core.AddTool(definition, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args := request.Params.RawArguments
		switch {
		case request.Params.Arguments == nil:
			args = json.RawMessage("{}")
		case request.GetArguments() == nil:
			return toResult(tools.Failf("the arguments for %s must be a JSON object", tool.Name)), nil
		}
		call := tools.Call{Args: args, Caller: callerOf(ctx, request)}
		if meta := request.Params.Meta; meta != nil {
			var err error
			call.Confinement, err = tools.ConfinementIn(meta.AdditionalFields)
			if err != nil {
				return toResult(tools.Failf("%v", err)), nil
			}
		}
		return toResult(tool.Run(ctx, call)), nil
	})
}

// callerOf returns a Caller that passes on reports of progress, or nil if the client has asked for none.
func callerOf(ctx context.Context, request mcp.CallToolRequest) *tools.Caller {
	client := server.ClientSessionFromContext(ctx)
	meta := request.Params.Meta
	if client == nil || meta == nil || meta.ProgressToken == nil || ctx.Value(heldKey{}) != nil {
		return nil
	}
	progress := func(_ context.Context, event trace.Event) {
		report := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
		report.Method = "notifications/progress"
		report.Params.AdditionalFields = map[string]any{
			"progressToken": meta.ProgressToken, "progress": event.Done, "message": event.Text,
		}
		select {
		case client.NotificationChannel() <- report:
		default: // the client is behind, and the next report replaces this one
		}
	}
	return &tools.Caller{Events: trace.Discard, Progress: progress}
}

// A refusal is the answer to a request that cannot be met as asked.
type refusal struct {
	cause error
	code  int
}

func (r refusal) Error() string { return r.cause.Error() }

func (r refusal) JSONRPCError() mcp.JSONRPCError {
	return mcp.NewJSONRPCError(mcp.RequestId{}, r.code, fault.Explain(r.cause), nil)
}

func refuse(ctx context.Context, err error) error {
	if errors.Is(err, offer.ErrNotFound) && !server.IsModernRequest(ctx) {
		return server.NewHandlerError(refusal{err, mcp.RESOURCE_NOT_FOUND})
	}
	return server.NewHandlerError(refusal{err, mcp.INVALID_PARAMS})
}

// oversize answers a message of which only the start was kept.
func oversize(start []byte) mcp.JSONRPCError {
	return invalidRequest(start, fmt.Sprintf("the message is over the limit of %d MiB", maxMessage>>20))
}

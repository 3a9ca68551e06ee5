package mcpbridge

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/mcpbridge/form"
	"agentchat/internal/tools"
)

const appsExtension = "io.modelcontextprotocol/ui"

// An answerer answers what a server asks of us. It needs no lock, since its fields guard themselves.
type answerer struct {
	server *Server
	queue  *questionQueue // the bridge's
	forms  form.Schemas
}

func (q *answerer) clientOptions() []client.ClientOption {
	elicitation := &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}
	extensions := map[string]any{tasksExtension: struct{}{}}
	isGateway := q.server.options.Instance != ""
	if isGateway { // servers list their views only for a client that can show them, as a host may
		extensions[appsExtension] = map[string]any{"mimeTypes": []string{"text/html;profile=mcp-app"}}
	}
	options := []client.ClientOption{
		client.WithClientCapabilities(mcp.ClientCapabilities{Elicitation: elicitation, Extensions: extensions}),
		client.WithElicitationHandler(q),
	}
	// Servers such as the filesystem one replace their own folders with our roots, so none are offered unasked.
	if len(q.server.options.Roots) > 0 || isGateway {
		options = append(options, client.WithRootsHandler(q))
	}
	if q.server.options.Sampling {
		options = append(options, client.WithSamplingHandler(q))
	}
	return options
}

// serves reports whether method is among those that the server was offered.
func (q *answerer) serves(method mcp.MCPMethod) bool {
	switch method {
	case mcp.MethodListRoots:
		return len(q.server.options.Roots) > 0 || q.passes(method)
	case mcp.MethodSamplingCreateMessage:
		return q.server.options.Sampling
	}
	return method == mcp.MethodElicitationCreate
}

func (q *answerer) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	var result mcp.ListRootsResult
	for _, dir := range q.server.options.Roots {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcp.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return &result, nil
}

func (q *answerer) CreateMessage(
	ctx context.Context, request mcp.CreateMessageRequest,
) (*mcp.CreateMessageResult, error) {
	result := &mcp.CreateMessageResult{StopReason: "endTurn"}
	err := q.routeQuestion(ctx, func(ctx context.Context, caller tools.Caller) error {
		listing := q.server.Listing()
		if caller.Sample == nil || listing == nil {
			return errors.New("there is no model to answer with")
		}
		text, model, err := caller.Sample(ctx, listing.Origin, q.server.options.sampling(request))
		result.SamplingMessage = mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent(text)}
		result.Model = model
		if errors.Is(err, tools.ErrMaxTokens) {
			result.StopReason = "maxTokens"
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func (o *Options) sampling(request mcp.CreateMessageRequest) tools.Sampling {
	sampling := tools.Sampling{System: request.SystemPrompt, MaxTokens: request.MaxTokens}
	for _, m := range request.Messages {
		message := tools.PromptMessage{Role: string(m.Role)}
		for _, block := range gjson.ParseBytes(rawjson.Encode(m.Content)).Array() {
			message.Content.Text += o.block(block, &message.Content)
		}
		message.Content = o.withoutMedia(message.Content, gjson.Result{})
		sampling.Messages = append(sampling.Messages, message)
	}
	return sampling
}

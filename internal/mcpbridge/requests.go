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
	"agentchat/internal/tools"
)

// A requestHandler answers what a server asks of us.
type requestHandler struct{ server *Server }

func (s *Server) clientOptions() []client.ClientOption {
	elicitation := &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}
	extensions := map[string]any{tasksExtension: struct{}{}}
	options := []client.ClientOption{
		client.WithClientCapabilities(mcp.ClientCapabilities{Elicitation: elicitation, Extensions: extensions}),
		client.WithElicitationHandler(requestHandler{s}),
	}
	// Servers such as the filesystem one replace their own folders with our roots, so none are offered unasked.
	if len(s.options.Roots) > 0 {
		options = append(options, client.WithRootsHandler(requestHandler{s}))
	}
	if s.options.Sampling {
		options = append(options, client.WithSamplingHandler(requestHandler{s}))
	}
	return options
}

// serves reports whether method is among those that the server was offered.
func (s *Server) serves(method mcp.MCPMethod) bool {
	switch method {
	case mcp.MethodListRoots:
		return len(s.options.Roots) > 0
	case mcp.MethodSamplingCreateMessage:
		return s.options.Sampling
	}
	return method == mcp.MethodElicitationCreate
}

func (r requestHandler) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	var result mcp.ListRootsResult
	for _, dir := range r.server.options.Roots {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcp.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return &result, nil
}

func (r requestHandler) CreateMessage(
	ctx context.Context, request mcp.CreateMessageRequest,
) (*mcp.CreateMessageResult, error) {
	result := &mcp.CreateMessageResult{StopReason: "endTurn"}
	err := r.server.routeQuestion(ctx, func(ctx context.Context, caller tools.Caller) error {
		listing := r.server.Listing()
		if caller.Sample == nil || listing == nil {
			return errors.New("there is no model to answer with")
		}
		text, model, err := caller.Sample(ctx, listing.Origin, r.server.options.sampling(request))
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
	sampling.Raw = rawjson.Encode(request.CreateMessageParams)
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

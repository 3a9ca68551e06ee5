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

	"agentchat/internal/rawjson"
	"agentchat/internal/tools"
)

// requests answers what a server asks of us.
type requests struct{ *Server }

func (s *Server) clientOptions() []client.ClientOption {
	options := []client.ClientOption{
		client.WithClientCapabilities(mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{Form: &struct{}{}, URL: &struct{}{}}}),
		client.WithElicitationHandler(requests{s}),
	}
	// Servers such as the filesystem one replace their own folders with our roots, so none are offered unasked.
	if len(s.options.Roots) > 0 {
		options = append(options, client.WithRootsHandler(requests{s}))
	}
	if s.options.Sampling {
		options = append(options, client.WithSamplingHandler(requests{s}))
	}
	return options
}

// serves reports whether method is among those that the server was offered.
func (s *Server) serves(method mcp.MCPMethod) bool {
	return method == mcp.MethodElicitationCreate ||
		method == mcp.MethodListRoots && len(s.options.Roots) > 0 ||
		method == mcp.MethodSamplingCreateMessage && s.options.Sampling
}

func (r requests) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	var result mcp.ListRootsResult
	for _, dir := range r.options.Roots {
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
		result.Roots = append(result.Roots, mcp.Root{URI: uri.String(), Name: filepath.Base(dir)})
	}
	return &result, nil
}

func (r requests) CreateMessage(_ context.Context, request mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
	ctx, done := r.turnToAsk()
	defer done()
	listing := r.Listing()
	if ctx == nil || listing == nil {
		return nil, errors.New("sampling is only served during a call")
	}
	sample := callerOf(ctx).Sample
	if sample == nil {
		return nil, errors.New("there is no model to answer with")
	}
	sampling := tools.Sampling{System: request.SystemPrompt, MaxTokens: request.MaxTokens}
	for _, m := range request.Messages {
		message := tools.PromptMessage{Role: string(m.Role)}
		for _, block := range gjson.ParseBytes(rawjson.Encode(m.Content)).Array() {
			message.Content.Text += r.options.block(block, &message.Content)
		}
		sampling.Messages = append(sampling.Messages, message)
	}
	text, model, err := sample(ctx, listing.Origin, sampling)
	if err != nil {
		return nil, err
	}
	return &mcp.CreateMessageResult{
		SamplingMessage: mcp.SamplingMessage{Role: mcp.RoleAssistant, Content: mcp.NewTextContent(text)}, Model: model, StopReason: "endTurn"}, nil
}

// turnToAsk waits until no other server is asking, and keeps that time out of the call's limit.
// The context is that of the call in flight, or nil: a server may not break in on the user's typing.
func (r requests) turnToAsk() (ctx context.Context, done func()) {
	r.calls.pause(r.options.ToolTimeout)
	r.options.questions.Lock()
	ctx, resume := r.calls.pause(r.options.ToolTimeout) // again, since the question before ours restarted the clocks
	return ctx, func() {
		resume()
		r.options.questions.Unlock()
	}
}

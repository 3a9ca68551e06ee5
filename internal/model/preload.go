package model

import (
	"context"
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/trace"
)

// GainsByPreload reports whether this is a small model on a nearby server that keeps the prompts it has read.
// Any other endpoint may charge for a request that the user did not make.
func (c *Client) GainsByPreload(ctx context.Context) bool {
	if !c.conn.settings.ToolsInPrompt || !c.conn.isNearby() || c.conn.settings.FetchKey != nil || c.Name() == "" {
		return false
	}
	if c.window.api() == nil && c.window.ask(ctx, ollamaWindow) > 0 {
		c.window.recognised.Store(ollamaWindow)
	}
	return c.TellsWindow()
}

// Preload has the endpoint read request into its cache, which takes a CPU minutes. It asks for a reply of one token.
// A failure is left for the next real request to report.
func (c *Client) Preload(ctx context.Context, request loop.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	style := c.encoder.callStyle(request)
	api, canPreload := c.encoder.api.(wire.Preloader)
	if !canPreload || style == nativeCalls {
		return
	}
	request.Messages = append(slices.Clone(request.Messages), &loop.Message{Role: loop.User, Text: "."})
	body, err := c.encoder.encode(inPrompt(request, style), "", api.OneToken())
	if err == nil {
		_ = c.stream(ctx, body, newReplyBuilder(func(trace.Event) {}))
	}
}

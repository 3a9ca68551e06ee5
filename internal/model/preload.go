package model

import (
	"context"
	"slices"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// GainsByPreload reports whether this is a small model on a nearby server that keeps the prompts it has read.
// Any other endpoint may charge for a request that the user did not make.
func (c *Client) GainsByPreload(ctx context.Context) bool {
	if !c.settings.ConstrainedCalls || !c.isNearby() || c.settings.FetchKey != nil || c.Name() == "" {
		return false
	}
	if c.windowAPI() == nil && c.askWindow(ctx, ollamaWindow) > 0 {
		c.recognised.Store(ollamaWindow)
	}
	return c.TellsWindow()
}

// Preload has the endpoint read request into its cache, which takes a CPU minutes. It asks for a reply of one token.
// A failure is left for the next real request to report.
func (c *Client) Preload(ctx context.Context, request loop.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	style := c.callStyle(request)
	if _, isChat := c.dialect.(chatAPI); !isChat || style == nativeCalls {
		return
	}
	request.Messages = append(slices.Clone(request.Messages), &loop.Message{Role: loop.User, Text: "."})
	body, err := c.encode(inPrompt(request, style), rawjson.Member{Key: "max_tokens", Raw: "1"})
	if err == nil {
		_ = c.stream(ctx, body, newReplyBuilder(func(trace.Event) {}))
	}
}

package mcpbridge

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

// Whole returns the same lists whether or not the server sleeps.
func (l *Listing) Whole() WholeLists {
	if l.fromCache {
		return l.cachedWhole
	}
	compact := func(items []gjson.Result) (list []json.RawMessage) {
		for _, item := range items {
			list = append(list, rawjson.Compact(validText(item.Raw)))
		}
		return list
	}
	return WholeLists{
		Resources: compact(l.lists.resources), Templates: compact(l.lists.templates), Prompts: compact(l.lists.prompts),
		Skills: compact(l.lists.skills),
	}
}

// WholePrompt is Prompt for a caller that passes the result on. The Text is that of all the messages.
func (s *Server) WholePrompt(
	ctx context.Context, caller *tools.Caller, name string, args map[string]string,
) (result tools.Result, err error) {
	request := mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: args}}
	send := func(ctx context.Context, c *conn, _ *Listing, _ int64) (gjson.Result, error) {
		return raw(ctx, c.client.GetPrompt, request)
	}
	reply, err := s.requester.request(ctx, caller, send)
	texts := []string{reply.Get("description").Str}
	for _, block := range reply.Get("messages.#.content|@flatten").Array() {
		texts = append(texts, s.options.block(block, &result))
	}
	result.Text = strings.Join(texts, "\n")
	result.Raw = json.RawMessage(validText(reply.Raw))
	return result, err
}

// WholeCompletion returns the server's answer to completion/complete, or nothing if it has no completions.
func (s *Server) WholeCompletion(ctx context.Context, caller *tools.Caller, params json.RawMessage) (string, error) {
	var request mcp.CompleteRequest
	if err := json.Unmarshal(params, &request.Params); err != nil {
		return "", err
	}
	send := func(ctx context.Context, c *conn, _ *Listing, _ int64) (gjson.Result, error) {
		if c.info.Capabilities.Completions == nil {
			return gjson.Result{}, nil
		}
		return raw(ctx, c.client.Complete, request)
	}
	reply, err := s.requester.request(ctx, caller, send)
	return validText(reply.Raw), err
}

// Expire marks the lists whose time to live is over, for the next Refresh.
func (b *Bridge) Expire() {
	for _, s := range b.Servers() {
		s.catalog.expire()
	}
}

// Refresh reads the lists that have changed. A server that is still at it when ctx ends goes on in the background.
func (b *Bridge) Refresh(ctx context.Context) {
	var refreshing sync.WaitGroup
	for _, s := range b.Servers() {
		if s.Status().State == Running {
			refreshing.Go(func() { s.lifecycle.refreshInTurn(ctx, b.life) })
		}
	}
	waiting, done := context.WithCancel(ctx)
	go func() {
		refreshing.Wait()
		done()
	}()
	<-waiting.Done()
}

// Wake starts the server if it is not running. If it cannot start, its next call says why.
func (s *Server) Wake(ctx context.Context) { _, _, _ = s.lifecycle.current(ctx, nil) }

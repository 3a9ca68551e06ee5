package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/trace"
)

const (
	maxPages     = 1000
	maxListBytes = 64 << 20
	// optionalWait bounds the lists that a chat can do without.
	optionalWait = 10 * time.Second
)

// The kinds of list, as bits.
const (
	toolList uint32 = 1 << iota
	resourceList
	promptList
	everything = toolList | resourceList | promptList
)

// An offer is a server's lists, as it wrote them.
type offer struct {
	tools, resources, templates, prompts []gjson.Result
}

func (o offer) equal(other offer) bool {
	same := func(a, b []gjson.Result) bool {
		return slices.EqualFunc(a, b, func(a, b gjson.Result) bool { return a.Raw == b.Raw })
	}
	return same(o.tools, other.tools) && same(o.resources, other.resources) && same(o.templates, other.templates) && same(o.prompts, other.prompts)
}

// list returns before with the given kinds read again. Only the tools failing is an error.
func (c *conn) list(ctx context.Context, before offer, kinds uint32) (after offer, err error) {
	after = before
	can := c.hello.Capabilities
	optional, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	var others sync.WaitGroup
	try := func(into *[]gjson.Result, key string, page func(mcp.PaginatedRequest) (gjson.Result, error)) {
		others.Go(func() {
			if items, err := c.pages(key, page); err == nil {
				*into = items
			} else if !errors.Is(err, mcp.ErrMethodNotFound) {
				c.server.options.Events(trace.Event{Type: trace.Log, Origin: c.server.Name(), Text: fmt.Sprintf("listing %s failed: %v", key, plain(err))})
			}
		})
	}
	if kinds&resourceList != 0 && can.Resources != nil {
		try(&after.resources, "resources", func(p mcp.PaginatedRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListResourcesByPage, mcp.ListResourcesRequest{PaginatedRequest: p})
		})
		try(&after.templates, "resourceTemplates", func(p mcp.PaginatedRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListResourceTemplatesByPage, mcp.ListResourceTemplatesRequest{PaginatedRequest: p})
		})
	}
	if kinds&promptList != 0 && can.Prompts != nil {
		try(&after.prompts, "prompts", func(p mcp.PaginatedRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListPromptsByPage, mcp.ListPromptsRequest{PaginatedRequest: p})
		})
	}
	if kinds == everything && can.Logging != nil {
		others.Go(func() {
			_ = c.client.SetLevel(optional, mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelInfo}}) //nolint:staticcheck // servers still log this way
		})
	}
	// A server that declares nothing at all may still have tools.
	undeclared := can.Tools == nil && can.Resources == nil && can.Prompts == nil
	if kinds&toolList != 0 && (can.Tools != nil || undeclared) {
		after.tools, err = c.pages("tools", func(p mcp.PaginatedRequest) (gjson.Result, error) {
			return raw(ctx, c.client.ListToolsByPage, mcp.ListToolsRequest{PaginatedRequest: p})
		})
		if errors.Is(err, mcp.ErrMethodNotFound) {
			err = nil
		}
	}
	others.Wait()
	return after, err
}

// pages follows a list to its end. If the list goes wrong after the first page, what came so far is kept.
func (c *conn) pages(key string, page func(mcp.PaginatedRequest) (gjson.Result, error)) (items []gjson.Result, _ error) {
	var request mcp.PaginatedRequest
	cursors := map[string]bool{}
	seen := map[string]bool{}
	size := 0
	for {
		result, err := page(request)
		if err != nil && (len(cursors) == 0 || c.life.Err() != nil || errors.Is(err, context.Canceled)) {
			return nil, err
		}
		for _, item := range result.Get(key).Array() {
			if !seen[item.Raw] {
				seen[item.Raw] = true
				items = append(items, item)
			}
		}
		next := result.Get("nextCursor").String()
		size += len(result.Raw)
		switch {
		case err != nil:
		case next == "":
			return items, nil
		case cursors[next]:
			err = errors.New("its cursor repeats")
		case len(cursors) == maxPages || size > maxListBytes:
			err = fmt.Errorf("its cursor goes on past %d pages or %d MiB", maxPages, maxListBytes>>20)
		}
		if err != nil {
			c.server.options.Events.Sayf(trace.Warning, "%s: stopped listing %s after %d: %v", c.server.Name(), key, len(items), plain(err))
			return items, nil
		}
		cursors[next] = true
		request.Params.Cursor = mcp.Cursor(next)
	}
}

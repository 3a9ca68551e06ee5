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
	allLists = toolList | resourceList | promptList
)

// rawLists are a server's lists, as it wrote them.
type rawLists struct {
	tools, resources, templates, prompts []gjson.Result
}

func (l rawLists) equal(other rawLists) bool {
	same := func(a, b []gjson.Result) bool {
		return slices.EqualFunc(a, b, func(a, b gjson.Result) bool { return a.Raw == b.Raw })
	}
	return same(l.tools, other.tools) && same(l.prompts, other.prompts) &&
		same(l.resources, other.resources) && same(l.templates, other.templates)
}

// list returns before with the given kinds read again. Only the tools failing is an error.
func (c *conn) list(ctx context.Context, before rawLists, kinds uint32) (after rawLists, err error) {
	after = before
	c.server.expiry.renew(kinds)
	capabilities := c.info.Capabilities
	optional, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	var others sync.WaitGroup
	readOptional := func(into *[]gjson.Result, kind uint32, key string, page pageReader) {
		others.Go(func() {
			items, err := c.pages(kind, key, page)
			switch {
			case err == nil:
				*into = items
			case !errors.Is(err, mcp.ErrMethodNotFound):
				text := fmt.Sprintf("listing %s failed: %v", key, unwrapTransport(err))
				c.server.options.Events(trace.Event{Type: trace.Log, Origin: c.server.Name(), Text: text})
			}
		})
	}
	if kinds&resourceList != 0 && capabilities.Resources != nil {
		readOptional(&after.resources, resourceList, "resources", func(p pageRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListResourcesByPage, mcp.ListResourcesRequest{PaginatedRequest: p})
		})
		readOptional(&after.templates, resourceList, "resourceTemplates", func(p pageRequest) (gjson.Result, error) {
			request := mcp.ListResourceTemplatesRequest{PaginatedRequest: p}
			return raw(optional, c.client.ListResourceTemplatesByPage, request)
		})
	}
	if kinds&promptList != 0 && capabilities.Prompts != nil {
		readOptional(&after.prompts, promptList, "prompts", func(p pageRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListPromptsByPage, mcp.ListPromptsRequest{PaginatedRequest: p})
		})
	}
	if kinds == allLists && capabilities.Logging != nil {
		others.Go(func() {
			request := mcp.SetLevelRequest{Params: mcp.SetLevelParams{Level: mcp.LoggingLevelInfo}}
			_ = c.client.SetLevel(optional, request) //nolint:staticcheck // servers still log this way
		})
	}
	// A server that declares nothing at all may still have tools.
	undeclared := capabilities.Tools == nil && capabilities.Resources == nil && capabilities.Prompts == nil
	if kinds&toolList != 0 && (capabilities.Tools != nil || undeclared) {
		after.tools, err = c.pages(toolList, "tools", func(p pageRequest) (gjson.Result, error) {
			return raw(ctx, c.client.ListToolsByPage, mcp.ListToolsRequest{PaginatedRequest: p})
		})
		if errors.Is(err, mcp.ErrMethodNotFound) {
			err = nil
		}
	}
	others.Wait()
	return after, err
}

// A pageReader fetches one page of a list.
type pageReader func(pageRequest) (gjson.Result, error)

type pageRequest = mcp.PaginatedRequest

// emptyCursor stands for "", which the library would leave out. The interceptor puts it back.
const emptyCursor = "\x00empty"

// pages follows a list to its end. If the list goes wrong after the first page, what came so far is kept.
func (c *conn) pages(kind uint32, key string, page pageReader) (items []gjson.Result, _ error) {
	var request mcp.PaginatedRequest
	cursors := map[string]bool{}
	seen := map[string]bool{}
	size := 0
	for {
		result, err := page(request)
		if ttl, expires := lifetime(result, c.announces(kind)); expires {
			c.server.expiry.shorten(kind, ttl)
		}
		if err != nil && c.modern.Load() && !errors.Is(err, mcp.ErrMethodNotFound) {
			c.server.expiry.shorten(kind, relistWait)
		}
		if err != nil && (len(cursors) == 0 || c.life.Err() != nil || errors.Is(err, context.Canceled)) {
			return nil, err
		}
		for _, item := range result.Get(key).Array() {
			if !seen[item.Raw] {
				seen[item.Raw] = true
				items = append(items, item)
			}
		}
		cursor := result.Get("nextCursor")
		next := cursor.String()
		// Since 2026-07-28 an empty string is a cursor like any other. Older servers end a list with it.
		if cursor.Raw == `""` && c.modern.Load() && !cursors[emptyCursor] {
			next = emptyCursor
		}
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
			c.server.options.Events.Sayf(trace.Warning, "%s: stopped listing %s after %d: %v",
				c.server.Name(), key, len(items), unwrapTransport(err))
			return items, nil
		}
		cursors[next] = true
		request.Params.Cursor = mcp.Cursor(next)
	}
}

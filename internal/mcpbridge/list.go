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
	tools, resources, templates, prompts, skills []gjson.Result

	faults []string // what was wrong with the lists that were read last
}

func (l rawLists) equal(other rawLists) bool {
	same := func(a, b []gjson.Result) bool {
		return slices.EqualFunc(a, b, func(a, b gjson.Result) bool { return a.Raw == b.Raw })
	}
	return same(l.tools, other.tools) && same(l.prompts, other.prompts) && same(l.skills, other.skills) &&
		same(l.resources, other.resources) && same(l.templates, other.templates)
}

// list returns before with the given kinds read again. Only the tools failing is an error.
func (c *conn) list(ctx context.Context, before rawLists, kinds uint32) (after rawLists, err error) {
	after = before
	c.server.catalog.expiry.renew(kinds)
	capabilities := c.info.Capabilities
	optional, cancel := context.WithTimeout(ctx, optionalWait)
	defer cancel()
	var others sync.WaitGroup
	var faultsMu sync.Mutex
	after.faults = nil
	fault := func(format string, args ...any) {
		faultsMu.Lock()
		defer faultsMu.Unlock()
		after.faults = append(after.faults, fmt.Sprintf(format, args...))
	}
	readOptional := func(into *[]gjson.Result, kind uint32, key string, page pageReader) {
		others.Go(func() {
			items, err := c.pages(kind, key, page, fault)
			// Some servers declare skills in every revision, though the extension begins with 2026-07-28.
			isOptional := key == "resourceTemplates" || key == "skills" && !c.modern.Load()
			mayLack := isOptional && errors.Is(err, mcp.ErrMethodNotFound)
			if err != nil && !mayLack {
				fault("it declares %s, but listing them failed: %v", key, unwrapTransport(err))
			}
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
	if _, declared := capabilities.Extensions[SkillsExtension]; declared && kinds&resourceList != 0 {
		readOptional(&after.skills, resourceList, "skills", func(p pageRequest) (gjson.Result, error) {
			return c.listSkills(optional, p)
		})
	}
	if kinds&promptList != 0 && capabilities.Prompts != nil {
		readOptional(&after.prompts, promptList, "prompts", func(p pageRequest) (gjson.Result, error) {
			return raw(optional, c.client.ListPromptsByPage, mcp.ListPromptsRequest{PaginatedRequest: p})
		})
	}
	if kinds == allLists && !c.modern.Load() {
		others.Go(func() { c.setLogLevel(optional) })
	}
	// A server that declares nothing at all may still have tools.
	undeclared := capabilities.Tools == nil && capabilities.Resources == nil && capabilities.Prompts == nil
	if kinds&toolList != 0 && (capabilities.Tools != nil || undeclared) {
		after.tools, err = c.pages(toolList, "tools", func(p pageRequest) (gjson.Result, error) {
			return raw(ctx, c.client.ListToolsByPage, mcp.ListToolsRequest{PaginatedRequest: p})
		}, fault)
		if errors.Is(err, mcp.ErrMethodNotFound) {
			if !undeclared {
				fault("it declares tools, but listing them failed: %v", unwrapTransport(err))
			}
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
// What it passes over, it tells to fault.
func (c *conn) pages(
	kind uint32, key string, page pageReader, fault func(string, ...any),
) (items []gjson.Result, _ error) {
	var request mcp.PaginatedRequest
	cursors := map[string]bool{}
	seen := map[string]int{}
	size := 0
	for {
		result, err := page(request)
		if ttl, expires := lifetime(result, c.announces(kind)); expires {
			c.server.catalog.expiry.shorten(kind, ttl)
		}
		if err != nil && c.modern.Load() && !errors.Is(err, mcp.ErrMethodNotFound) {
			c.server.catalog.expiry.shorten(kind, relistWait)
		}
		if err != nil && (len(cursors) == 0 || c.life.Err() != nil || errors.Is(err, context.Canceled)) {
			return nil, err
		}
		if err == nil && !result.Get(key).IsArray() {
			fault("its list of %s has no array %q", key, key)
		}
		for _, item := range result.Get(key).Array() {
			seen[item.Raw]++
			switch seen[item.Raw] {
			case 1:
				items = append(items, item)
			case 2:
				fault("%s", listedTwice(key, item))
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
			fault("listing %s failed after %d: %v", key, len(items), unwrapTransport(err))
			c.server.options.Events.Sayf(trace.Warning, "%s: stopped listing %s after %d: %v",
				c.server.Name(), key, len(items), unwrapTransport(err))
			return items, nil
		}
		cursors[next] = true
		request.Params.Cursor = mcp.Cursor(next)
	}
}

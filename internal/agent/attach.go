package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// maxAttachments is how many resources, and how many files, one message takes.
const maxAttachments = 50

// An attachedResource is a resource that the chat holds a copy of.
type attachedResource struct {
	server  *mcpbridge.Server
	uri     string
	version int // of the resource, when the copy was made
}

var mentionPattern = textutil.Pattern(`(?:^|[^\w@])@((?:[\pL\d_-]+:)?[A-Za-z][\w+.-]*:[^\s，。；！？、）]+)`)

// mentions returns the URIs that text writes as @URI. An e-mail address has no scheme, and so is not one.
func mentions(text string, listed []string) (uris []string) {
	const punctuation = `.,;:!?)"'`
	for _, match := range mentionPattern().FindAllStringSubmatch(text, -1) {
		uri := strings.TrimRight(match[1], punctuation)
		if known := listedPrefix(uri, listed); known != "" {
			uris = append(uris, known)
		} else if strings.Contains(uri, ":/") {
			uris = append(uris, uri)
		}
	}
	return uris
}

// listedPrefix returns the longest listed URI that word is or, since Chinese goes on with no space, begins with.
func listedPrefix(word string, listed []string) (longest string) {
	for _, uri := range listed {
		rest, found := strings.CutPrefix(word, uri)
		endsThere := rest == "" || rest[0] >= utf8.RuneSelf
		if found && endsThere && len(uri) > len(longest) {
			longest = uri
		}
	}
	return longest
}

func (c *Conversation) mentioned(ctx context.Context, typed string) []string {
	if !strings.Contains(typed, "@") {
		return nil
	}
	resources, _ := c.host.Resources(ctx) // a cancelled turn fails later
	var listed []string
	for _, resource := range resources {
		listed = append(listed, resource.URI)
	}
	return mentions(typed, listed)
}

// attach adds to m the resources that are due: those of --resource, those that typed mentions,
// and those attached earlier that have changed since.
func (c *Conversation) attach(ctx context.Context, typed string, m *loop.Message) error {
	due := slices.Concat(c.pending, c.mentioned(ctx, typed))
	for i, a := range c.attached {
		if now := a.server.ResourceVersion(a.uri); now != a.version {
			c.attached[i].version = now
			due = append(due, a.server.Name()+":"+a.uri)
		}
	}
	if len(due) > maxAttachments {
		return fmt.Errorf("a message takes up to %d resources, and this one names %d", maxAttachments, len(due))
	}

	added := map[attachedResource]bool{}
	for i, written := range due {
		resource, err := c.read(ctx, written)
		if err != nil && (i < len(c.pending) || ctx.Err() != nil) {
			return fault.WithHint(err, "correct --resource"+locale.InChat("; /resources shows what there is", ""))
		}
		if err != nil { // it may be ordinary text that looks like a mention
			c.caller.Events.Report(trace.Warning, err)
			continue
		}
		key := attachedResource{server: resource.from.Server, uri: resource.uri}
		if added[key] {
			continue
		}
		added[key] = true
		c.watch(ctx, key)
		source := c.host.sourceOf(resource.from, "the resource "+resource.uri)
		hold := func(content tools.Result) tools.Result { return c.budget.Hold(source.Server, content) }
		content := c.guard.Admit(ctx, source, resource.from.Server.WithoutMedia(resource.content), hold)
		m.Attachments = append(m.Attachments, loop.Attachment{URI: resource.uri, Content: content})
		c.caller.Events.Sayf(trace.Note, "attached %s from %s", resource.uri, resource.from.Origin.Name)
	}
	c.pending = nil
	return nil
}

// watch has a resource attached again when it changes.
func (c *Conversation) watch(ctx context.Context, a attachedResource) {
	isSame := func(other attachedResource) bool { return other.server == a.server && other.uri == a.uri }
	if !slices.ContainsFunc(c.attached, isSame) {
		a.version = a.server.ResourceVersion(a.uri)
		a.server.Watch(ctx, a.uri)
		c.attached = append(c.attached, a)
	}
}

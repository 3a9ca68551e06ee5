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

// Attachments are what goes to the model with the user's words: resources, files and commands' output.
type Attachments struct {
	*scope
	model   *Model
	library *Library

	namedFiles []loop.Attachment  // those of --file, with which each chat begins
	pending    []string           // resources for the next message
	waiting    []loop.Attachment  // files and commands' output for the next message
	attached   []attachedResource // resources that the chat holds
}

// rearm has what the flags name attached to the next message.
func (a *Attachments) rearm() {
	a.waiting = slices.Clone(a.namedFiles)
	a.pending = slices.Clone(a.options.Resources)
}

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

func (a *Attachments) mentioned(ctx context.Context, typed string) []string {
	if !strings.Contains(typed, "@") {
		return nil
	}
	resources, _ := a.host.Catalogue.Resources(ctx) // a cancelled turn fails later
	var listed []string
	for _, resource := range resources {
		listed = append(listed, resource.URI)
	}
	return mentions(typed, listed)
}

// attach adds to m the resources that are due: those of --resource, those that typed mentions,
// and those attached earlier that have changed since.
func (a *Attachments) attach(ctx context.Context, typed string, m *loop.Message) error {
	due := slices.Concat(a.pending, a.mentioned(ctx, typed))
	for i, res := range a.attached {
		if now := res.server.ResourceVersion(res.uri); now != res.version {
			a.attached[i].version = now
			due = append(due, res.server.Name()+":"+res.uri)
		}
	}
	if len(due) > maxAttachments {
		return fmt.Errorf("a message takes up to %d resources, and this one names %d", maxAttachments, len(due))
	}

	added := map[attachedResource]bool{}
	for i, written := range due {
		resource, err := a.library.read(ctx, written)
		if err != nil && (i < len(a.pending) || ctx.Err() != nil) {
			return fault.WithHint(err, "correct --resource"+locale.InChat("; /resources shows what there is", ""))
		}
		if err != nil { // it may be ordinary text that looks like a mention
			a.caller.Events.Report(trace.Warning, err)
			continue
		}
		key := attachedResource{server: resource.from.Server, uri: resource.uri}
		if added[key] {
			continue
		}
		added[key] = true
		a.watch(ctx, key)
		source := a.host.Catalogue.sourceOf(resource.from, "the resource "+resource.uri)
		hold := func(content tools.Result) tools.Result { return a.budget.Hold(source.Server, content) }
		content := a.guard.Admit(ctx, source, resource.from.Server.WithoutMedia(resource.content), hold)
		m.Attachments = append(m.Attachments, loop.Attachment{URI: resource.uri, Content: content})
		a.caller.Events.Sayf(trace.Note, "attached %s from %s", resource.uri, resource.from.Origin.Name)
	}
	a.pending = nil
	return nil
}

// watch has a resource attached again when it changes.
func (a *Attachments) watch(ctx context.Context, res attachedResource) {
	isSame := func(other attachedResource) bool { return other.server == res.server && other.uri == res.uri }
	if !slices.ContainsFunc(a.attached, isSame) {
		res.version = res.server.ResourceVersion(res.uri)
		res.server.Watch(ctx, res.uri)
		a.attached = append(a.attached, res)
	}
}

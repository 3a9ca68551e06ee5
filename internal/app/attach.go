package app

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/fault"
	"agentchat/internal/loop"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/trace"
)

// An attachment is a resource that the chat holds a copy of.
type attachment struct {
	server *mcpbridge.Server
	uri    string
}

// mentions returns the URIs that text writes as @URI. An e-mail address has no scheme, and so is not one.
func mentions(text string, listed []string) (uris []string) {
	const punctuation = `.,;:!?)"'`
	for _, match := range regexp.MustCompile(`(?:^|[^\w@])@((?:[\pL\d_-]+:)?[A-Za-z][\w+.-]*:[^\s，。；！？、）]+)`).FindAllStringSubmatch(text, -1) {
		uri := strings.TrimRight(match[1], punctuation)
		known := ""
		for _, candidate := range listed { // Chinese goes on after it with no space
			if rest, found := strings.CutPrefix(uri, candidate); found && (rest == "" || rest[0] >= utf8.RuneSelf) && len(candidate) > len(known) {
				known = candidate
			}
		}
		if known != "" || strings.Contains(uri, ":/") {
			uris = append(uris, cmp.Or(known, uri))
		}
	}
	return uris
}

func (s *Session) mentioned(ctx context.Context, typed string) []string {
	if !strings.Contains(typed, "@") {
		return nil
	}
	listings, _ := s.Bridge.Listings(ctx) // a cancelled turn fails later
	var listed []string
	for _, listing := range listings {
		for _, resource := range listing.Resources {
			listed = append(listed, resource.URI)
		}
	}
	return mentions(typed, listed)
}

// withAttachments adds to the last of messages the resources that are due: those of --resource,
// those that typed mentions, and those attached earlier that have changed since.
func (s *Session) withAttachments(ctx context.Context, typed string, messages ...*loop.Message) ([]*loop.Message, error) {
	const most = 50
	due := slices.Concat(s.pending, s.mentioned(ctx, typed))
	for _, a := range s.attached {
		if version := a.server.ResourceVersion(a.uri); version != s.versions[a] {
			s.versions[a] = version
			due = append(due, a.server.Name()+":"+a.uri)
		}
	}
	if len(due) > most {
		return nil, fmt.Errorf("a message takes up to %d resources, and this one names %d", most, len(due))
	}
	last := messages[len(messages)-1]
	required := len(s.pending)
	var added []attachment
	for i, written := range due {
		content, from, uri, err := s.Read(ctx, written)
		if err != nil && (i < required || ctx.Err() != nil) {
			return nil, fault.WithHint(err, "correct --resource; /resources shows what there is")
		} else if err != nil { // it may be ordinary text that looks like a mention
			s.Events.Report(trace.Warning, err)
			continue
		}
		a := attachment{from.Server, uri}
		if slices.Contains(added, a) {
			continue
		}
		added = append(added, a)
		if !slices.Contains(s.attached, a) {
			s.attached = append(s.attached, a)
			a.server.Watch(ctx, uri)
			s.versions[a] = a.server.ResourceVersion(uri)
		}
		content = s.box.Hold(from.Origin, s.admit(from, "the resource "+uri, content))
		last.Attachments = append(last.Attachments, loop.Attachment{URI: uri, Content: content})
		s.Events.Sayf(trace.Note, "attached %s from %s", uri, from.Origin.Name)
	}
	s.pending = nil
	return messages, nil
}

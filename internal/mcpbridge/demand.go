package mcpbridge

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/mcpbridge/snapshot"
	"agentchat/internal/tools"
)

var errHoldsSecret = errors.New("what it offers holds a secret")

func (cat *catalog) snapshotPath(origin *tools.Server) string {
	return filepath.Join(cat.server.options.CacheDir, "servers", store.Digest(origin.ID+"\n"+cat.server.Spec.Name))
}

// digest names what a server offers, together with the entry and the release that it was read with.
func (cat *catalog) digest(header snapshot.Header) string {
	s := cat.server
	spec := s.Spec
	return store.Digest(string(rawjson.Encode([]any{
		header, s.options.Version, s.options.Roots,
		spec.Command, spec.Env, spec.Dir, fmt.Sprint(spec.Sandbox), spec.URL, spec.SSE, spec.Headers, spec.OAuth,
	})))
}

// load takes what the server offers from the cache, and reports whether it could. The cache is not trusted:
// it counts only if its digest is one that Options.WasAccepted knows.
func (cat *catalog) load(reader *snapshot.Reader) bool {
	s := cat.server
	if s.Spec.Problem != nil || s.options.WasAccepted == nil {
		return false
	}
	origin := &tools.Server{ID: s.Spec.ID(), Environment: s.Spec.Environment()}
	cached := reader.Read(cat.snapshotPath(origin))
	if cached == nil {
		return false
	}
	digest := cat.digest(cached.Header)
	if !s.options.WasAccepted(origin, s.Spec.Name, digest) {
		return false
	}
	origin.OwnName = cached.Header.Name
	origin.Instructions = cached.Header.Instructions
	cat.mu.Lock()
	defer cat.mu.Unlock()
	cat.cached = cached.Tools
	cat.unnamed = &Listing{
		Server:       cat.server,
		Origin:       origin,
		Digest:       digest,
		Protocol:     cached.Header.Protocol,
		Extensions:   cached.Header.Extensions,
		Resources:    cached.Lists.Resources,
		Templates:    cached.Lists.Templates,
		Prompts:      cached.Lists.Prompts,
		Skipped:      cached.Lists.Skipped,
		fromCache:    true,
		cachedWhole:  cached.Lists.Whole,
		hasResources: cached.Header.HasResources,
	}
	return true
}

// publishCached offers what load read, now that the server has its name. The caller holds mu.
func (cat *catalog) publishCached() {
	l := cat.unnamed
	l.Origin.Name = cat.name
	own := slices.Clone(cat.cached)
	l.Tools = make([]*tools.Tool, 0, len(own))
	l.byOwnName = make(map[string]*tools.Tool, len(own))
	for i := range own {
		l.addTool(&own[i])
	}
	l.addResourceTools()
	l.addSkills()
	cat.listing = l
	cat.unnamed = nil
	cat.cached = nil
}

// Save keeps l in the cache, so that its server can sleep next time. A listing that holds one of secrets,
// or of its server's own, is not kept.
func (l *Listing) Save(secrets *redact.Redactor) error {
	s := l.Server
	var unnamed redact.Redactor // values that look like secrets, though their variables' names do not say so
	for _, value := range s.Spec.Env {
		quoted := string(rawjson.Encode(value))
		if !strings.Contains(l.Origin.Environment, quoted[1:len(quoted)-1]) {
			unnamed.Add(redact.LogMark, value)
		}
	}
	texts := []string{l.Origin.OwnName, l.Origin.Instructions, string(rawjson.Encode(l.otherLists()))}
	for _, tool := range l.OwnTools() {
		texts = append(texts, string(tool.Definition))
	}
	for _, text := range texts {
		if secrets.Text(s.secrets.Text(unnamed.Text(text))) != text {
			return errHoldsSecret
		}
	}
	return store.Write(s.catalog.snapshotPath(l.Origin), snapshot.Encode(l.header(), l.otherLists(), l.OwnTools()))
}

// sameDefinition reports whether two definitions differ at most in spacing and the order of their keys.
func sameDefinition(a, b []byte) bool {
	sorted := func(raw []byte) []byte { return rawjson.Encode(rawjson.Decode(raw)) }
	return bytes.Equal(a, b) || bytes.Equal(sorted(a), sorted(b))
}

// IsCached reports whether l was read from the cache.
func (l *Listing) IsCached() bool { return l.fromCache }

func (l *Listing) header() snapshot.Header {
	header := snapshot.Header{
		Name: l.Origin.OwnName, Instructions: l.Origin.Instructions, Protocol: l.Protocol, HasResources: l.hasResources,
		Extensions: l.Extensions,
	}
	return header.Seal(l.otherLists(), l.OwnTools())
}

func (l *Listing) otherLists() snapshot.Lists {
	return snapshot.Lists{
		Resources: l.Resources, Templates: l.Templates, Prompts: l.Prompts, Skipped: l.Skipped, Whole: l.Whole(),
	}
}

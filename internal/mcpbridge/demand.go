package mcpbridge

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

var errHoldsSecret = errors.New("what it offers holds a secret")

func (s *Server) snapshotPath(origin *tools.Server) string {
	return filepath.Join(s.options.CacheDir, "servers", store.Digest(origin.ID+"\n"+s.Spec.Name))
}

// digest names what a server offers, together with the entry and the release that it was read with.
func (s *Server) digest(header snapshotHeader) string {
	spec := s.Spec
	return store.Digest(string(rawjson.Encode([]any{
		header, s.options.Version, s.options.Roots,
		spec.Command, spec.Env, spec.Dir, fmt.Sprint(spec.Sandbox), spec.URL, spec.SSE, spec.Headers, spec.OAuth,
	})))
}

// sleep takes what the server offers from the cache, and reports whether it could. The cache is not trusted:
// it counts only if its digest is one that Options.WasAccepted knows.
func (s *Server) sleep(reader *snapshotReader) bool {
	if s.Spec.Problem != nil || s.options.WasAccepted == nil {
		return false
	}
	origin := &tools.Server{ID: s.Spec.ID(), Environment: s.Spec.Environment()}
	cached := reader.read(s.snapshotPath(origin))
	if cached == nil {
		return false
	}
	digest := s.digest(cached.header)
	if !s.options.WasAccepted(origin, s.Spec.Name, digest) {
		return false
	}
	origin.OwnName = cached.header.Name
	origin.Instructions = cached.header.Instructions
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status.State = Asleep
	s.cached = cached
	s.unnamed = &Listing{
		Server:       s,
		Origin:       origin,
		Digest:       digest,
		Protocol:     cached.header.Protocol,
		Resources:    cached.body.Resources,
		Templates:    cached.body.Templates,
		Prompts:      cached.body.Prompts,
		Skipped:      cached.body.Skipped,
		fromCache:    true,
		cachedWhole:  cached.body.Whole,
		hasResources: cached.header.HasResources,
	}
	return true
}

// publishCached offers what sleep read, now that the server has its name. The caller holds mu.
func (s *Server) publishCached() {
	l := s.unnamed
	l.Origin.Name = s.name
	own := slices.Clone(s.cached.body.tools)
	l.Tools = make([]*tools.Tool, 0, len(own))
	l.byOwnName = make(map[string]*tools.Tool, len(own))
	for i := range own {
		l.addTool(&own[i])
	}
	l.addResourceTools()
	s.listing = l
	s.unnamed = nil
	s.cached = nil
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
	texts := []string{l.Origin.OwnName, l.Origin.Instructions, string(l.otherLists())}
	for _, tool := range l.OwnTools() {
		texts = append(texts, string(tool.Definition))
	}
	for _, text := range texts {
		if secrets.Text(s.secrets.Text(unnamed.Text(text))) != text {
			return errHoldsSecret
		}
	}
	return store.Write(s.snapshotPath(l.Origin), l.encode())
}

// IsCached reports whether l was read from the cache.
func (l *Listing) IsCached() bool { return l.fromCache }

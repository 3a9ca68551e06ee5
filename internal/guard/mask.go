package guard

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

var placeholderPattern = textutil.Pattern(`\[[A-Z]+_\d+\]`)

// Mask returns a server's text as the model may see it: without secrets and, if the user asks, without personal data.
func (s *Session) Mask(from *tools.Server, text string) string {
	text = s.policy.redact(text)
	if !s.policy.options.Mask {
		return text
	}
	server := identity(from)
	s.mu.Lock()
	defer s.mu.Unlock()
	return replacePersonal(text, func(kind, value string) string { return s.memory.placeholder(server, kind, value) })
}

// placeholder returns what stands for value in this chat, and notes that server has shown it.
func (m *memory) placeholder(server, kind, value string) string {
	entry := m.masks[value]
	if entry == nil {
		name := fmt.Sprintf("[%s_%d]", kind, m.counts[kind]+1)
		m.record(note{Kind: "mask", Server: server, Value: value, Name: name})
		return name
	}
	if !slices.Contains(entry.servers, server) {
		m.record(note{Kind: "mask", Server: server, Value: value, Name: entry.placeholder})
	}
	return entry.placeholder
}

// unmask puts back the values that came from this very server. Other placeholders stay as they are.
func (s *Session) unmask(to *tools.Server, args json.RawMessage) json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.memory.masks) == 0 {
		return args
	}
	id := identity(to)
	return json.RawMessage(rawjson.MapText(string(args), func(text string) string {
		return placeholderPattern().ReplaceAllStringFunc(text, func(placeholder string) string {
			entry := s.memory.masks[placeholder]
			if entry != nil && slices.Contains(entry.servers, id) {
				return entry.value
			}
			return placeholder
		})
	}))
}

// HoldsToken reports whether text holds a credential of a well-known format.
func HoldsToken(text string) (found bool) {
	replacePersonal(text, func(kind, value string) string {
		found = found || kind == "TOKEN"
		return value
	})
	return found
}

// replacePersonal replaces each personal value in text. JSON stays JSON, and its escapes hide nothing.
func replacePersonal(text string, with func(kind, value string) string) string {
	if rawjson.IsJSON(text) {
		return rawjson.MapText(text, func(inner string) string { return replacePersonal(inner, with) })
	}
	for _, d := range detectors {
		if !d.possible(text) {
			continue
		}
		var out strings.Builder
		copied := 0
		for _, span := range d.pattern().FindAllStringIndex(text, -1) {
			start := span[0]
			end := span[1]
			if d.accepts(text, start, end) {
				out.WriteString(text[copied:start])
				out.WriteString(with(d.kind, text[start:end]))
				copied = end
			}
		}
		text = out.String() + text[copied:]
	}
	return text
}

package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

var placeholderPattern = textutil.Pattern(`\[[A-Z]+_\d+\]`)

// Masking reports whether the user has asked for personal data to be masked.
func (s *Session) Masking() bool { return s.policy.options.Mask }

// Mask returns a server's text as the model may see it: without secrets and, if the user asks, without personal data.
// If ctx ends, what it returns is of no use.
func (s *Session) Mask(ctx context.Context, from *tools.Server, text string) string {
	text = s.policy.redact(text)
	if !s.Masking() {
		return text
	}
	return replacePersonal(ctx, text, s.placeholders(from.Identity()))
}

// MaskAsIn returns a function that masks text with the placeholders of the chat that saved these notes.
func MaskAsIn(notes []json.RawMessage) func(string) string {
	var s Session
	s.Begin(notes, nil)
	return func(text string) string { return replacePersonal(context.Background(), text, s.placeholders("")) }
}

// MaskExcerpt returns text[start:end] without personal data. A value that is only partly inside is masked all the same.
// server is the identity of the text's source.
func (s *Session) MaskExcerpt(server, text string, start, end int) string {
	const (
		longestValue = 400
		longestToken = 8 << 10
	)
	margin := longestValue
	around := text[max(start-longestToken, 0):min(end+longestValue, len(text))]
	if strings.Contains(around, "PRIVATE KEY") || strings.Contains(around, "eyJ") {
		margin = longestToken
	}
	from := max(start-margin, 0)
	wider := text[from:min(end+margin, len(text))]
	found := findPersonal(context.Background(), wider)
	return replaceFound(wider, start-from, end-from, found, s.placeholders(server))
}

// placeholders returns the function that gives what stands for a value in this chat, and notes that server showed it.
func (s *Session) placeholders(server string) func(kind, value string) string {
	return func(kind, value string) string {
		s.mu.Lock()
		defer s.mu.Unlock()
		entry := s.memory.masks[value]
		if entry == nil {
			name := fmt.Sprintf("[%s_%d]", kind, s.memory.counts[kind]+1)
			s.memory.record(note{Kind: "mask", Server: server, Value: value, Name: name})
			return name
		}
		if !slices.Contains(entry.servers, server) {
			s.memory.record(note{Kind: "mask", Server: server, Value: value, Name: entry.placeholder})
		}
		return entry.placeholder
	}
}

// Unmask puts back the values that came from the server with this identity. Other placeholders stay as they are.
func (s *Session) Unmask(server, text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.memory.masks) == 0 {
		return text
	}
	return placeholderPattern().ReplaceAllStringFunc(text, func(placeholder string) string {
		entry := s.memory.masks[placeholder]
		if entry != nil && slices.Contains(entry.servers, server) {
			return entry.value
		}
		return placeholder
	})
}

func (s *Session) unmaskArguments(to *tools.Server, args json.RawMessage) json.RawMessage {
	server := to.Identity()
	return json.RawMessage(rawjson.MapText(string(args), func(text string) string { return s.Unmask(server, text) }))
}

// HoldsToken reports whether text holds a credential of a well-known format.
func HoldsToken(text string) (found bool) {
	replacePersonal(context.Background(), text, func(kind, value string) string {
		found = found || kind == "TOKEN"
		return value
	})
	return found
}

// replacePersonal replaces each personal value in text. JSON stays JSON, and its escapes hide nothing.
func replacePersonal(ctx context.Context, text string, with func(kind, value string) string) string {
	if rawjson.IsJSON(text) {
		return rawjson.MapText(text, func(inner string) string { return replacePersonal(ctx, inner, with) })
	}
	return replaceFound(text, 0, len(text), findPersonal(ctx, text), func(kind, value string) string {
		if ctx.Err() != nil {
			return ""
		}
		return with(kind, value)
	})
}

// replaceFound returns text[start:end], with each value that reaches into it replaced.
func replaceFound(text string, start, end int, found []personalValue, with func(kind, value string) string) string {
	if len(found) == 0 {
		return text[start:end]
	}
	var out strings.Builder
	for _, value := range found {
		if value.end > start && value.start < end {
			out.WriteString(text[start:max(start, value.start)])
			out.WriteString(with(value.kind, text[value.start:value.end]))
			start = min(value.end, end)
		}
	}
	return out.String() + text[start:end]
}

// A personalValue is where in a text a detector found something.
type personalValue struct {
	kind       string
	start, end int
}

// findPersonal returns the personal values in text, in order. It gives up when ctx ends.
func findPersonal(ctx context.Context, text string) (found []personalValue) {
	for offset := 0; offset < len(text) && ctx.Err() == nil; {
		block := firstBlock(text[offset:])
		for _, value := range findInBlock(block) {
			found = append(found, personalValue{value.kind, offset + value.start, offset + value.end})
		}
		offset += len(block)
	}
	return found
}

// firstBlock returns as many whole lines as can be searched in a moment. It does not end inside a private key.
func firstBlock(text string) string {
	const size = 64 << 10
	if len(text) <= size {
		return text
	}
	end := size
	if strings.LastIndex(text[:end], "-----BEGIN") > strings.LastIndex(text[:end], "-----END") {
		end += max(strings.Index(text[end:min(2*size, len(text))], "-----END"), 0)
	}
	rest, _, _ := strings.Cut(text[end:], "\n")
	return text[:end+len(rest)]
}

func findInBlock(text string) (found []personalValue) {
	var last alphabet
	var stretches [][2]int
	for _, d := range detectors {
		if d.alphabet != last {
			last = d.alphabet
			stretches = last.stretches(text)
		}
		var blanked []byte // so that no later detector finds a part of the same value
		for _, span := range d.matches(text, stretches) {
			if !d.accepts(text, span[0], span[1]) {
				continue
			}
			found = append(found, personalValue{d.kind, span[0], span[1]})
			if blanked == nil {
				blanked = []byte(text)
			}
			clear(blanked[span[0]:span[1]])
		}
		if blanked != nil {
			text = string(blanked)
		}
	}
	slices.SortFunc(found, func(a, b personalValue) int { return a.start - b.start })
	return found
}

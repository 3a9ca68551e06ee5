// Package redact keeps secrets out of what is shown, stored or sent.
package redact

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"agentchat/internal/base/rawjson"
)

// The marks that stand in for secrets.
const (
	KeyMark    = "[API_KEY]"
	SecretMark = "[SECRET]"
	LogMark    = "[REDACTED]" // for a server's credentials
)

// HasMark reports whether text holds one of the marks.
func HasMark(text string) bool {
	return strings.Contains(text, KeyMark) || strings.Contains(text, SecretMark) || strings.Contains(text, LogMark)
}

// Anything shorter would be found in ordinary text.
const (
	shortestSecret = 6
	shortestKey    = 8
)

// A Redactor replaces the secrets that it has been given. The zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	mu      sync.RWMutex
	secrets []secret // the longest first, since one may contain another
	pieces  pieces
}

type secret struct{ value, mark string }

// Add has each of values replaced by mark.
func (r *Redactor) Add(mark string, values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		added := secret{value, mark}
		if len(value) >= shortestSecret && !slices.Contains(r.secrets, added) {
			r.secrets = append(r.secrets, added)
			if mark == KeyMark {
				r.pieces.add(value)
			}
		}
	}
	slices.SortStableFunc(r.secrets, func(a, b secret) int { return len(b.value) - len(a.value) })
}

// AddKey adds an API key. It leaves out the dummy keys that local endpoints are given, such as "anything".
func (r *Redactor) AddKey(key string) {
	looksReal := len(key) >= 16 || strings.HasPrefix(key, "sk-") || strings.ContainsAny(key, "0123456789")
	if looksReal {
		r.AddAnyKey(key)
	}
}

// AddAnyKey adds an API key even if it looks like a dummy. It suits error messages, where masking a word does no harm.
func (r *Redactor) AddAnyKey(key string) {
	if len(key) >= shortestKey {
		r.Add(KeyMark, key)
	}
}

// Text returns text without the secrets, or any large piece of an API key.
// JSON stays JSON, and its escapes hide nothing.
func (r *Redactor) Text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.secrets {
		text = s.removeFrom(text)
	}
	return r.pieces.removeFrom(text)
}

// Keys is Text for the API keys alone. It suits a call's arguments, where the user's other secrets belong.
func (r *Redactor) Keys(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.secrets {
		if s.mark == KeyMark {
			text = s.removeFrom(text)
		}
	}
	return text
}

// MayBeIn reports whether Text could change data.
func (r *Redactor) MayBeIn(data []byte) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.pieces.areIn(data) {
		return true
	}
	return slices.ContainsFunc(r.secrets, func(s secret) bool {
		return bytes.Contains(data, []byte(`\u`)) || bytes.Contains(data, []byte(`\/`)) ||
			strings.ContainsAny(s.value, escaped) || bytes.Contains(data, []byte(s.value))
	})
}

const escaped = "\"\\\b\f\n\r\t" // JSON writes each of these after a backslash

func (s secret) removeFrom(text string) string {
	mayBeEscaped := strings.Contains(text, `\u`) || strings.Contains(text, `\/`) ||
		strings.ContainsAny(s.value, escaped)
	if !mayBeEscaped && !strings.Contains(text, s.value) {
		return text
	}
	if rawjson.IsJSON(text) {
		return rawjson.MapText(text, s.removeFrom)
	}
	return strings.ReplaceAll(text, s.value, s.mark)
}

// Error returns err with the secrets taken out of its message. What it wraps can still be found.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{message: r.Text(err.Error()), cause: err}
}

type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string { return e.message }
func (e *redactedError) Unwrap() error { return e.cause }

package redact

import (
	"fmt"
	"slices"
	"strings"
)

// FingerprintsVariable hands the Fingerprints of a host's keys to the workspace's server, which never gets the keys.
const FingerprintsVariable = "AGENTCHAT_FINGERPRINTS"

// Margin is how much of the text on each side Excerpt needs. It is the longest key that has a fingerprint.
const Margin = 4096

// Fingerprints recognise API keys, and say too little to give them away.
type Fingerprints []fingerprint

type fingerprint struct {
	size int
	hash uint64 // a polynomial, so that it can roll along a text
}

const hashBase = 1099511628211

func hashOf(data []byte) (hash uint64) {
	for _, b := range data {
		hash = hash*hashBase + uint64(b)
	}
	return hash
}

// Fingerprints returns those of the API keys.
func (r *Redactor) Fingerprints() (all Fingerprints) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.secrets {
		if s.mark == KeyMark && len(s.value) <= Margin {
			all = append(all, fingerprint{len(s.value), hashOf([]byte(s.value))})
		}
	}
	return all
}

func (f Fingerprints) String() string {
	var words []string
	for _, one := range f {
		words = append(words, fmt.Sprintf("%d:%x", one.size, one.hash))
	}
	return strings.Join(words, " ")
}

// ParseFingerprints undoes String.
func ParseFingerprints(text string) (all Fingerprints) {
	for word := range strings.FieldsSeq(text) {
		var one fingerprint
		_, err := fmt.Sscanf(word, "%d:%x", &one.size, &one.hash)
		if err == nil && one.size >= shortestKey && one.size <= Margin {
			all = append(all, one)
		}
	}
	return all
}

// Hide returns data without the keys.
func (f Fingerprints) Hide(data []byte) []byte { return f.Excerpt(data, 0, len(data)) }

// Excerpt returns data[start:end] with KeyMark for each key, even one that is only partly inside.
func (f Fingerprints) Excerpt(data []byte, start, end int) []byte {
	found := f.find(data)
	if found == nil {
		return data[start:end]
	}
	var out []byte
	for _, key := range found {
		if key.end > start && key.start < end {
			out = append(out, data[start:max(start, key.start)]...)
			out = append(out, KeyMark...)
			start = min(key.end, end)
		}
	}
	return append(out, data[start:end]...)
}

type span struct{ start, end int }

func (f Fingerprints) find(data []byte) (found []span) {
	for _, one := range f {
		found = append(found, one.find(data)...)
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return found
}

func (f fingerprint) find(data []byte) (found []span) {
	if len(data) < f.size {
		return nil
	}
	leaving := uint64(1) // the weight of the byte that leaves the window
	for range f.size {
		leaving *= hashBase
	}
	hash := hashOf(data[:f.size])
	for end := f.size; ; end++ {
		if hash == f.hash {
			found = append(found, span{end - f.size, end})
		}
		if end == len(data) {
			return found
		}
		hash = hash*hashBase + uint64(data[end]) - leaving*uint64(data[end-f.size])
	}
}

package recorder

import (
	"slices"
	"strings"
	"unicode"

	"agentchat/internal/base/rawjson"
)

// mixesProse reports whether a text has a sentence's worth of the model's words around a result's value.
// The words were true of the value in the chat, and may not be of the next one.
func mixesProse(pieces []piece) bool {
	const sentence = 5 // words, or Chinese characters
	words := 0
	live := false
	for _, p := range pieces {
		words += len(strings.Fields(p.text))
		for _, c := range p.text {
			if unicode.Is(unicode.Han, c) {
				words++
			}
		}
		live = live || strings.Contains(p.from, "steps.")
	}
	return live && words >= sentence
}

// frozenNote returns the description of a step whose arguments hold such prose, and warns of it.
func (r *recorder) frozenNote(id string) []*rawjson.Node {
	if len(r.frozen) == 0 {
		return nil
	}
	note := "the words around the values in " + strings.Join(slices.Compact(r.frozen), ", ") +
		" are from the chat, and may be false for other values; rewrite them, or use a prompt step"
	if r.options.Warn != nil {
		r.options.Warn("step " + id + ": " + note)
	}
	return []*rawjson.Node{textNode("description", note)}
}

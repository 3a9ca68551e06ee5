package chat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/textutil"
)

// A Match is a chat that a search found, without its messages.
type Match struct {
	Chat Saved
	Line string // the line that has the most of the words
}

// Search returns the chats that hold every word of query, in any case, the most recently changed first.
// A word may be part of a longer one, since Chinese has no spaces. What cannot be read is passed to skipped.
func Search(dir, query string, unhold Unhold, skipped func(error)) ([]Match, error) {
	words := strings.Fields(strings.ToLower(query))
	chats, err := newestFirst(dir)
	var matches []Match
	for _, saved := range chats {
		if err := saved.read(dir, unhold); err != nil {
			skipped(err)
			continue
		}
		for _, loss := range saved.Losses {
			skipped(loss)
		}
		line, found := bestLine(saved.texts(), words)
		if found {
			saved.Messages = nil
			matches = append(matches, Match{saved, line})
		}
	}
	return matches, err
}

func (s Saved) texts() (texts []string) {
	for _, m := range s.Messages {
		texts = append(texts, readings(m.Content)...)
		for _, call := range m.Calls {
			texts = append(texts, readings(call.Name+" "+string(call.Args))...)
		}
	}
	return append(texts, s.Name)
}

// readings returns text without JSON's escapes, and then as it is: a backslash may be only a backslash.
func readings(text string) []string {
	const deepest = 3 // JSON in a string in JSON
	found := []string{text}
	for len(found) <= deepest && strings.Contains(found[0], `\`) {
		plain := unescaped(found[0])
		if plain == found[0] {
			break
		}
		found = slices.Insert(found, 0, plain)
	}
	return found
}

// bestLine returns the first line that has the most of words, and whether each word is somewhere in texts.
func bestLine(texts, words []string) (best string, found bool) {
	seen := make([]bool, len(words))
	most := 0
	for _, text := range texts {
		for line := range strings.Lines(text) {
			lower := strings.ToLower(line)
			count := 0
			first := len(lower)
			for i, word := range words {
				at := strings.Index(lower, word)
				if at >= 0 {
					seen[i] = true
					count++
					first = min(first, at)
				}
			}
			if count > most {
				most = count
				best = excerpt(line, utf8.RuneCountInString(lower[:first]))
			}
		}
	}
	return best, most > 0 && !slices.Contains(seen, false)
}

// excerpt returns the part of line around the character at.
func excerpt(line string, at int) string {
	const before, width = 30, 100
	if at > before {
		line = "…" + string([]rune(line)[at-before:])
	}
	return textutil.Brief(line, width)
}

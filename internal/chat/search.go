package chat

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/textutil"
)

// A Match is a chat that a search found, without its messages.
type Match struct {
	Chat Saved
	Line string // the line that has the most of the words
}

// Search returns the chats that hold every word of query, in any case, the most recently changed first.
// A word may be part of a longer one, since Chinese has no spaces. A chat that cannot be read is passed to skipped.
func Search(dir, query string, skipped func(error)) ([]Match, error) {
	words := strings.Fields(strings.ToLower(query))
	chats, err := newestFirst(dir)
	var matches []Match
	for _, saved := range chats {
		if err := saved.read(dir, true); err != nil {
			skipped(err)
			continue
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
		texts = append(texts, m.Content)
		for _, call := range m.Calls {
			texts = append(texts, call.Name+" "+string(call.Args))
		}
	}
	return append(texts, s.Name)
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

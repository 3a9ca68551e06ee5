package textutil

import (
	"fmt"
	"strings"
	"unicode"
)

// Count returns "1 tool" or "2 tools".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// SplitWords splits line at spaces outside quotes. A backslash is an ordinary character, as Windows paths need.
func SplitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	started := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
			started = true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			started = true
		case started:
			words = append(words, word.String())
			started = false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("unbalanced quote %c", quote)
	}
	return words, nil
}

// Lead returns as many whole sentences from the start of text as fit in width characters, on one line.
// If the first does not fit, it is cut.
func Lead(text string, width int) string {
	line := Brief(text, width)
	if !strings.HasSuffix(line, "…") {
		return line
	}
	end := 0
	for _, match := range sentenceEnd().FindAllStringSubmatchIndex(line, -1) {
		end = match[3]
	}
	if end == 0 {
		return line
	}
	return strings.TrimSpace(line[:end])
}

// sentenceEnd passes over the stops of "e.g." and "1.".
var sentenceEnd = Pattern(`((?:\pL\pL|[)'"])[.!?] |[。！？])`)

package config

import (
	"bytes"
	"fmt"

	"agentchat/internal/base/fault"
)

// The parser has no limits of its own, and takes some hundred bytes for each value.
const (
	maxValues = 300_000
	maxDepth  = 1000
)

// checkSize bounds the memory that parsing JSON will take.
func checkSize(path string, text []byte) error {
	values := 0
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"', '/':
			i += stringOrCommentLength(text[i:]) - 1
		case '[', '{':
			depth++
			values++
		case ']', '}':
			depth--
		case ',':
			values++
		}
		if depth > maxDepth {
			line := 1 + bytes.Count(text[:i], []byte("\n"))
			err := fmt.Errorf("%s: line %d: it is nested too deeply, over the limit of %d levels", path, line, maxDepth)
			return fault.Usage(err, "close the brackets, or nest less")
		}
		if values > maxValues {
			err := fmt.Errorf("%s is over the limit of %d values", path, maxValues)
			return fault.Usage(err, "check that it is the right file, or copy the settings to a smaller one")
		}
	}
	return nil
}

func stringOrCommentLength(text []byte) int {
	for opening, closing := range map[string]string{"//": "\n", "/*": "*/"} {
		if rest, isComment := bytes.CutPrefix(text, []byte(opening)); isComment {
			_, after, _ := bytes.Cut(rest, []byte(closing))
			return len(text) - len(after)
		}
	}
	if text[0] != '"' {
		return 1
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

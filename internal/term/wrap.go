package term

import (
	"strings"
	"unicode/utf8"

	"github.com/chzyer/readline"
	eastasian "golang.org/x/text/width"
)

const (
	colourStart = "\x1b["
	colourReset = "\x1b[0m"
)

// runeColumns is never less than the line editor's own measure, which misses emoji and Chinese punctuation.
func runeColumns(r rune) int {
	if ' ' <= r && r <= '~' {
		return 1
	}
	kind := eastasian.LookupRune(r).Kind()
	if kind == eastasian.EastAsianWide || kind == eastasian.EastAsianFullwidth {
		return 2
	}
	return readline.Runes{}.Width(r)
}

// firstGlyph returns the character or the colour code that text starts with, and its width.
func firstGlyph(text string) (glyph string, width int) {
	if strings.HasPrefix(text, colourStart) {
		if end := strings.IndexByte(text, 'm'); end >= 0 {
			return text[:end+1], 0
		}
	}
	r, size := utf8.DecodeRuneInString(text)
	return text[:size], runeColumns(r)
}

// columns is how wide text is on a terminal, where Chinese takes two columns and colours none.
func columns(text string) (total int) {
	for text != "" {
		glyph, width := firstGlyph(text)
		total += width
		text = text[len(glyph):]
	}
	return total
}

// fit cuts text to at most width columns.
func fit(text string, width int) string {
	for at := 0; at < len(text); {
		glyph, taken := firstGlyph(text[at:])
		width -= taken
		if width < 0 {
			return text[:at]
		}
		at += len(glyph)
	}
	return text
}

// Wrap breaks text into lines of at most width columns, as the chat does.
func Wrap(text string, width int) []string { return wrap(text, width) }

// wrap breaks text into lines of at most width columns, at spaces where it can. Only those spaces are lost.
func wrap(text string, width int) (lines []string) {
	colour := "" // the code in force
	for {
		line := firstLine(text, width)
		text = strings.TrimLeft(text[len(line):], " ")
		line = colour + strings.TrimRight(line, " ")
		colour = openColour(line)
		if colour != "" {
			line += colourReset
		}
		lines = append(lines, line)
		if text == "" {
			return lines
		}
	}
}

func firstLine(text string, width int) string {
	line := fit(text, width)
	if len(line) == len(text) || text[len(line)] == ' ' && line != "" {
		return line
	}
	for end := len(line); end > 0; {
		last, size := utf8.DecodeLastRuneInString(line[:end])
		next, _ := utf8.DecodeRuneInString(text[end:])
		partsPunctuation := strings.ContainsRune("（“《", last) || strings.ContainsRune(neverFirst, next)
		if end > size && mayEndLine(last) && !partsPunctuation {
			return line[:end]
		}
		end -= size
	}
	if line == "" {
		line, _ = firstGlyph(text)
	}
	return line
}

// mayEndLine reports whether r is a space or a wide character, since Chinese has no spaces.
func mayEndLine(r rune) bool { return r == ' ' || runeColumns(r) == 2 }

// openColour returns the code that line leaves in force. Painted spans do not nest, so codes open and close by turns.
func openColour(line string) string {
	if strings.Count(line, colourStart)%2 == 0 {
		return ""
	}
	code, _ := firstGlyph(line[strings.LastIndex(line, colourStart):])
	return code
}

package term

import (
	"cmp"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	colourStart = "\x1b["
	colourReset = "\x1b[0m"
	tabColumns  = 4

	neverFirst = "，。、；：！？）】》」』”’…,.;:!?)" // in a row
	neverLast  = "（【《「『“‘("
)

// firstGlyph returns the colour code or the character, as a reader sees one, that text starts with, and its width.
func firstGlyph(text string) (glyph string, width int) {
	if strings.HasPrefix(text, colourStart) {
		if end := strings.IndexByte(text, 'm'); end >= 0 {
			return text[:end+1], 0
		}
	}
	switch first := text[0]; {
	case first == '\t':
		return text[:1], tabColumns
	case isControl(first):
		return text[:1], 0
	case first < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf): // nothing joins it
		return text[:1], 1
	}
	glyph, _, width, _ = uniseg.FirstGraphemeClusterInString(text, -1)
	return glyph, width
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

// Wrap breaks text into lines of at most width columns, at spaces where it can. Only those spaces are lost.
func Wrap(text string, width int) (lines []string) {
	colour := "" // the code in force
	for {
		line := firstRow(text, width)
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

// mayBreak reports whether a row may end between two glyphs. Chinese has no spaces, so there it mostly may.
func mayBreak(before, after string) bool {
	if before == " " {
		return true
	}
	isWide := columns(before) == 2 || columns(after) == 2
	return isWide && !strings.ContainsAny(after, neverFirst) && !strings.ContainsAny(before, neverLast)
}

// rowEnds yields each offset at which a row of text may end.
func rowEnds(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		last := ""
		for at := len(text) - len(strings.TrimLeft(text, " ")); at < len(text); { // indentation alone is no row
			glyph, _ := firstGlyph(text[at:])
			if last != "" && (glyph == " " || mayBreak(last, glyph)) && !yield(at) {
				return
			}
			if !strings.HasPrefix(glyph, colourStart) || last == " " {
				last = glyph
			}
			at += len(glyph)
		}
	}
}

// firstRow returns as much of text as fits in width. It cuts a word only if that is longer than a row.
func firstRow(text string, width int) string {
	row := fit(text, width)
	if row == text {
		return row
	}
	next, _ := firstGlyph(text[len(row):])
	best := cmp.Or(row, next)
	for end := range rowEnds(text[:len(row)+len(next)]) {
		best = text[:end]
	}
	return best
}

// openColour returns the code that line leaves in force. Painted spans do not nest, so codes open and close by turns.
func openColour(line string) string {
	if strings.Count(line, colourStart)%2 == 0 {
		return ""
	}
	code, _ := firstGlyph(line[strings.LastIndex(line, colourStart):])
	return code
}

// Package textutil makes outside text safe to show, and shortens, counts and splits text.
package textutil

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Safe returns text that a terminal shows and does not obey. Newlines and tabs stay.
// The escapes are JSON's, so compact JSON keeps its meaning.
func Safe(text string) string { return escape(strings.ReplaceAll(text, "\r\n", "\n"), isControl) }

// Visible is Safe for text that the user must judge: it also spells out characters that take no room.
func Visible(text string) string {
	return escape(text, func(r rune) bool { return isControl(r) || Invisible(r) })
}

// Brief returns text as one safe line of about width characters at most.
func Brief(text string, width int) string {
	short := Clip(text, width*utf8.UTFMax)
	line := []rune(strings.Join(strings.Fields(short), " "))
	if len(line) > width || len(short) < len(text) {
		line = append(line[:min(width, len(line))], '…')
	}
	return Safe(string(line))
}

// Clip returns at most size bytes from the start of text, without splitting a character.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:max(size, 0)]
}

// Invisible reports whether r can hide in text: it is drawn as nothing, or as a blank that is not a space.
func Invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return false
	}
	const blankBraille = '\u2800'
	return r == blankBraille || unicode.In(r,
		unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// isControl reports whether r is a control character, or one that reorders the text around it.
func isControl(r rune) bool {
	if r == '\n' || r == '\t' {
		return false
	}
	overridesDirection := '\u202a' <= r && r <= '\u202e'
	isolatesDirection := '\u2066' <= r && r <= '\u2069'
	return unicode.IsControl(r) || overridesDirection || isolatesDirection
}

func escape(text string, hidden func(rune) bool) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if !hidden(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

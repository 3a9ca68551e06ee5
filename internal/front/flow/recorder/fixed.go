package recorder

import (
	"strconv"
	"strings"

	"agentchat/internal/base/textutil"
)

// dateLayouts are the ways of writing a day that cannot be mistaken for another day.
var dateLayouts = []string{
	"2006-01-02", "2006/01/02", "2006_01_02", "2006.01.02", "20060102", "2006年1月2日", "2006年01月02日",
	"January 2, 2006", "2 January 2006", "Jan 2, 2006", "2 Jan 2006",
}

// bindDate puts the day of the run wherever the model wrote the day of the chat, which it has from its system prompt.
// A date that the user gave may mean that very day, and stays.
func (r *recorder) bindDate(pieces []piece) []piece {
	if r.options.Day.IsZero() {
		return pieces
	}
	for _, layout := range dateLayouts {
		if r.firstSaid(r.options.Day.Format(layout)) >= 0 {
			return pieces
		}
	}
	for _, layout := range dateLayouts {
		date := r.options.Day.Format(layout)
		var split []piece
		for _, p := range pieces {
			for at := indexNumber(p.text, date); at >= 0; at = indexNumber(p.text, date) {
				split = append(split, piece{p.text[:at], "now().Format(`" + layout + "`)", true})
				p.text = p.text[at+len(date):]
			}
			split = append(split, p)
		}
		pieces = split
	}
	return pieces
}

// indexNumber returns where word is in text with no digit beside it, or -1.
func indexNumber(text, word string) int {
	isDigit := func(i int) bool { return 0 <= i && i < len(text) && '0' <= text[i] && text[i] <= '9' }
	for at := 0; ; at++ {
		found := strings.Index(text[at:], word)
		if found < 0 {
			return -1
		}
		at += found
		if !isDigit(at-1) && !isDigit(at+len(word)) {
			return at
		}
	}
}

// noteFixed notes the literal text of an argument, if it says anything.
func (r *recorder) noteFixed(key string, pieces ...piece) {
	var texts []string
	for _, p := range pieces {
		texts = append(texts, p.text)
	}
	if text := strings.Join(texts, "…"); strings.ContainsFunc(text, isLetterOrDigit) {
		r.fixed = append(r.fixed, key+" "+strconv.Quote(textutil.Brief(text, 80)))
	}
}

// fixedNote names the values that the step will send unchanged in every run.
func (r *recorder) fixedNote(id string) {
	if len(r.fixed) > 0 && r.options.Note != nil {
		r.options.Note("step " + id + " always sends " + strings.Join(r.fixed, ", "))
	}
}

package redact

import (
	"encoding/base64"
	"strings"

	"agentchat/internal/base/rawjson"
)

const (
	// shortestPiece is longer than the prefixes that all keys of a provider share.
	shortestPiece = 16
	// fewestLetters keeps a dummy such as sk-xxxxxxxxxxxxxxxxxxxx from matching ordinary text.
	fewestLetters = 8
	gramSize      = 8 // every piece holds a gram that starts at a multiple of this
)

// pieces finds the parts of an API key that are left when a tool cuts it, or encodes it as base64.
type pieces struct {
	grams  map[string][]place
	filter [1 << 6]uint64 // spares most of a text the map
}

// A place is where in a form of a key a gram starts.
type place struct {
	form string
	at   int
}

func (p *pieces) add(key string) {
	if p.grams == nil {
		p.grams = map[string][]place{}
	}
	for _, form := range forms(key) {
		for at := 0; at+gramSize <= len(form); at++ {
			gram := form[at : at+gramSize]
			p.grams[gram] = append(p.grams[gram], place{form, at})
			word, bit := slot(gram)
			p.filter[word] |= bit
		}
	}
}

// forms returns key, and its base64 at each of the three places that it can have in a group of bytes.
func forms(key string) []string {
	all := []string{key}
	for skip := range min(3, len(key)) {
		rest := key[skip:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return all
}

func slot(gram string) (word int, bit uint64) {
	hash := uint32(gram[0]) | uint32(gram[2])<<8 | uint32(gram[5])<<16 | uint32(gram[7])<<24
	hash = hash * 0x9e3779b1 >> 20
	return int(hash >> 6), 1 << (hash & 63)
}

// find returns the first piece in text, or an end of 0.
func (p *pieces) find(text string) (start, end int) {
	for at := 0; p.grams != nil && at+gramSize <= len(text); at += gramSize {
		gram := text[at : at+gramSize]
		if word, bit := slot(gram); p.filter[word]&bit == 0 {
			continue
		}
		for _, match := range p.grams[gram] {
			start, end = match.widen(text, at)
			if end-start >= shortestPiece && isVaried(text[start:end]) {
				return start, end
			}
		}
	}
	return 0, 0
}

// areIn is asked about every schema at the start, so it copies data only if that has a gram of a key.
func (p *pieces) areIn(data []byte) bool {
	for at := 0; p.grams != nil && at+gramSize <= len(data); at += gramSize {
		gram := data[at : at+gramSize]
		if word, bit := slot(string(gram)); p.filter[word]&bit != 0 && p.grams[string(gram)] != nil {
			_, end := p.find(string(data))
			return end > 0
		}
	}
	return false
}

// widen returns how far text agrees with the form, around the gram at offset.
func (p place) widen(text string, offset int) (start, end int) {
	shift := p.at - offset
	start = offset
	for start > 0 && start+shift > 0 && text[start-1] == p.form[start+shift-1] {
		start--
	}
	end = offset
	for end < len(text) && end+shift < len(p.form) && text[end] == p.form[end+shift] {
		end++
	}
	return start, end
}

func isVaried(piece string) bool {
	letters := map[rune]bool{}
	for _, letter := range piece {
		letters[letter] = true
	}
	return len(letters) >= fewestLetters
}

func (p *pieces) removeFrom(text string) string {
	start, end := p.find(text)
	if end == 0 {
		return text
	}
	if rawjson.IsJSON(text) {
		return rawjson.MapText(text, p.removeFrom)
	}
	var out strings.Builder
	for end > 0 {
		out.WriteString(text[:start] + KeyMark)
		text = text[end:]
		start, end = p.find(text)
	}
	return out.String() + text
}

package rank

import (
	"cmp"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// A stemmer remembers the stem of each word that it has seen; a stop word's is "".
type stemmer map[string]string

func (s stemmer) stem(word string) string {
	stem, known := s[word]
	if known {
		return stem
	}
	lower := strings.ToLower(word)
	switch {
	case lower != word:
		stem = s.stem(lower)
	case english.IsStopWord(word):
	case isPluralAcronym(word):
		stem = strings.Clone(strings.TrimSuffix(word, "s"))
	default:
		stem = english.Stem(word, true)
	}
	s[strings.Clone(word)] = stem // or the word would keep its whole text alive
	return stem
}

// isPluralAcronym reports whether word is like "pdfs" or "skus": too few vowels for the library to stem.
func isPluralAcronym(word string) bool {
	const shortest = 3
	acronym, plural := strings.CutSuffix(word, "s")
	if !plural || len(acronym) < shortest || strings.HasSuffix(acronym, "s") {
		return false
	}
	return !strings.ContainsAny(acronym[:len(acronym)-1], "aeiouy")
}

// root returns a word or phrase of the vocabulary as it is matched. Here stop words count.
func (s stemmer) root(phrase string) string {
	if isChinese(phrase) {
		return phrase
	}
	if first, rest, more := strings.Cut(phrase, "-"); more {
		return s.root(first) + "-" + s.root(rest)
	}
	return cmp.Or(s.stem(phrase), phrase)
}

func isChinese(term string) bool {
	r, _ := utf8.DecodeRuneInString(term)
	return isHan(r)
}

func isHan(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// terms yields what text is matched by. Words are stemmed, and camelCase ones count both whole and
// in parts. Chinese has no spaces, so each character and each pair of neighbours is a term.
func (s stemmer) terms(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		more := true
		emit := func(term string) {
			if more && term != "" {
				more = yield(term)
			}
		}
		// Where the current word, its last part and the last Chinese character began; -1 for none.
		word := -1
		part := -1
		han := -1
		var previous rune
		for i := 0; i <= len(text) && more; {
			r, size := utf8.DecodeRuneInString(text[i:])
			unspaced := isHan(r)
			inWord := !unspaced && (unicode.IsLetter(r) || unicode.IsDigit(r))
			switch {
			case inWord && word < 0:
				word = i
				part = i
			case inWord && unicode.IsUpper(r) && unicode.IsLower(previous):
				emit(s.stem(text[part:i]))
				part = i
			case !inWord && word >= 0:
				emit(s.stem(text[part:i]))
				if part != word {
					emit(s.stem(text[word:i]))
				}
				word = -1
			}
			if unspaced {
				emit(text[i : i+size])
				if han >= 0 {
					emit(text[han : i+size])
				}
				han = i
			} else {
				han = -1
			}
			previous = r
			i += max(size, 1)
		}
	}
}

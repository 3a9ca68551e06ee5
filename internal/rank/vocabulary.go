package rank

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A line of the vocabulary is "names" or "names: cues", in English and Chinese. The names are words for one thing,
// and the cues suggest it without naming it. A line with no names lists words that say little about anything.
// The words of a phrase are joined by hyphens.
// It is general knowledge: add no word for the sake of one server, tool or benchmark.
//
//go:embed vocabulary.txt
var vocabularyText string

type line struct{ names, cues string }

// A vocabulary keeps its words in buckets, by their beginning.
// Stemming them all would delay the first request, so a search stems only those of the buckets that it opens.
// The text stays where it is, in the binary.
type vocabulary struct {
	text  string
	words []entry
	last  [bucketCount]int32 // each bucket's last word, by its place in words, from 1
}

type entry struct {
	start    int32 // in text
	previous int32 // the word before it in its bucket, or 0
}

const (
	bucketBits  = 12
	bucketCount = 1 << bucketBits
)

var loadVocabulary = sync.OnceValue(func() *vocabulary { return newVocabulary(vocabularyText) })

func newVocabulary(text string) *vocabulary {
	most := strings.Count(text, " ") + strings.Count(text, "\n") + 1
	v := &vocabulary{text: text, words: make([]entry, 0, most)}
	for at := 0; at < len(text); at++ {
		if text[at] == '#' {
			comment, _, _ := strings.Cut(text[at:], "\n")
			at += len(comment)
			continue
		}
		word := v.wordAt(at)
		if word != "" {
			bucket := bucketOf(word)
			v.words = append(v.words, entry{int32(at), v.last[bucket]})
			v.last[bucket] = int32(len(v.words))
			at += len(word)
		}
	}
	return v
}

func (v *vocabulary) wordAt(start int) string {
	text := v.text[start:]
	for i := range len(text) {
		if text[i] <= ' ' || text[i] == ':' {
			return text[:i]
		}
	}
	return text
}

func (v *vocabulary) lineAt(at int) line {
	start := strings.LastIndexByte(v.text[:at], '\n') + 1
	text, _, _ := strings.Cut(v.text[start:], "\n")
	names, cues, _ := strings.Cut(text, ":")
	return line{names, cues}
}

// bucketOf hashes what a word has in common with its stem: two letters, or a Chinese character.
func bucketOf(word string) uint32 {
	const goldenRatio = 0x9E3779B1 // spreads near keys far apart
	size := 2
	if word[0] >= utf8.RuneSelf {
		size = 3
	}
	var key uint32
	for i := 0; i < min(size, len(word)) && word[i] != '-'; i++ {
		key = key<<8 | uint32(word[i])
	}
	return key * goldenRatio >> (32 - bucketBits)
}

// stablePrefix returns the part of a stem that its word surely begins with. The last letter may differ, as in "copi".
func stablePrefix(stem string) string {
	if isChinese(stem) {
		return stem
	}
	return stem[:len(stem)-1]
}

// lookUp returns the lines of each word or phrase that words begin with, by its length in words.
// They are stems, or Chinese characters.
func (v *vocabulary) lookUp(words []string, stems stemmer) map[int][]line {
	found := map[int][]line{}
	beginning := stablePrefix(words[0])
	for i := v.last[bucketOf(words[0])]; i > 0; i = v.words[i-1].previous {
		start := int(v.words[i-1].start)
		if !strings.HasPrefix(v.text[start:], beginning) {
			continue
		}
		size := stems.phraseLength(words, v.wordAt(start))
		if size > 0 {
			found[size] = append(found[size], v.lineAt(start))
		}
	}
	for _, lines := range found {
		slices.Reverse(lines) // into the order of the text
	}
	return found
}

// phraseLength returns the length of phrase in words if words begin with it, or else 0.
func (s stemmer) phraseLength(words []string, phrase string) (size int) {
	for part := range strings.SplitSeq(phrase, separator(phrase)) {
		if 0 < size && size < len(words) && words[size] == "个" && part != "个" {
			size++ // a measure word may split a verb from its object, as in 截个图
		}
		if size == len(words) || !strings.HasPrefix(part, stablePrefix(words[size])) || words[size] != s.root(part) {
			return 0
		}
		size++
	}
	return size
}

// separator returns what stands between the words of phrase.
func separator(phrase string) string {
	if isChinese(phrase) {
		return ""
	}
	return "-"
}

package rank

import (
	_ "embed"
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

// A line is one that a word was found on.
type line struct {
	names, cues string
	foundByCue  bool
}

// A vocabulary keeps its words in buckets, by their beginning.
// Stemming them all would delay the first request, so a search stems only those of the buckets that it opens.
// The text stays where it is, in the binary.
type vocabulary struct {
	text   string
	starts []int32                // of the words in text, bucket after bucket
	bounds [bucketCount + 1]int32 // where each bucket begins in starts
}

const (
	bucketBits  = 12
	bucketCount = 1 << bucketBits
)

var loadVocabulary = sync.OnceValue(func() *vocabulary { return newVocabulary(vocabularyText) })

// newVocabulary reads text twice, first to count, so that it keeps only four bytes for each word.
func newVocabulary(text string) *vocabulary {
	v := &vocabulary{text: text}
	for _, word := range v.words {
		v.bounds[bucketOf(word)+1]++
	}
	for i := range bucketCount {
		v.bounds[i+1] += v.bounds[i]
	}
	v.starts = make([]int32, v.bounds[bucketCount])
	next := v.bounds
	for start, word := range v.words {
		bucket := bucketOf(word)
		v.starts[next[bucket]] = int32(start)
		next[bucket]++
	}
	return v
}

// words yields each word of the text, and where it starts.
func (v *vocabulary) words(yield func(start int, word string) bool) {
	for at := 0; at < len(v.text); at++ {
		if v.text[at] == '#' {
			comment, _, _ := strings.Cut(v.text[at:], "\n")
			at += len(comment)
			continue
		}
		word := v.wordAt(at)
		if word != "" && !yield(at, word) {
			return
		}
		at += len(word)
	}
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
	return line{names: names, cues: cues, foundByCue: at > start+len(names)}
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
	bucket := bucketOf(words[0])
	for _, start := range v.starts[v.bounds[bucket]:v.bounds[bucket+1]] {
		if !strings.HasPrefix(v.text[start:], beginning) {
			continue
		}
		size := stems.phraseLength(words, v.wordAt(int(start)))
		if size > 0 {
			found[size] = append(found[size], v.lineAt(int(start)))
		}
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

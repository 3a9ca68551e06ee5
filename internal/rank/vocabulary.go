package rank

import (
	"bytes"
	"embed"
	"io/fs"
	"strings"
	"sync"
	"unicode/utf8"
)

// A line of the vocabulary is "names" or "names: cues", in English and Chinese. The names are words for one thing,
// and the cues suggest it without naming it. A line with no names lists words that say little about anything.
// The words of a phrase are joined by hyphens.
// It is general knowledge: add no word for the sake of one server, tool or benchmark.
//
//go:embed vocabulary/*.txt
var vocabularyFiles embed.FS

type line struct{ names, cues string }

// A vocabulary keeps its words in buckets, by their beginning.
// Stemming them all would delay the first request, so a search stems only those of the buckets that it opens.
type vocabulary struct {
	text    string
	buckets map[string]*[]int32 // where each word starts in text
}

var loadVocabulary = sync.OnceValue(func() *vocabulary {
	paths, _ := fs.Glob(vocabularyFiles, "*/*") // the pattern is valid, and embedded files can be read
	files := make([][]byte, len(paths))
	for i, path := range paths {
		files[i], _ = vocabularyFiles.ReadFile(path)
	}
	return newVocabulary(string(bytes.Join(files, []byte("\n"))))
})

func newVocabulary(text string) *vocabulary {
	v := &vocabulary{text + "\n", map[string]*[]int32{}}
	for at := 0; at < len(text); at++ {
		if text[at] == '#' {
			at += strings.IndexByte(v.text[at:], '\n')
			continue
		}
		if word := v.wordAt(at); word != "" {
			v.addToBucket(word, at)
			at += len(word)
		}
	}
	return v
}

func (v *vocabulary) addToBucket(word string, start int) {
	starts := v.buckets[bucketKey(word)]
	if starts == nil {
		starts = new([]int32)
		v.buckets[bucketKey(word)] = starts
	}
	*starts = append(*starts, int32(start))
}

func (v *vocabulary) wordAt(start int) string {
	end := start
	for v.text[end] > ' ' && v.text[end] != ':' {
		end++
	}
	return v.text[start:end]
}

func (v *vocabulary) lineAt(at int) line {
	start := strings.LastIndexByte(v.text[:at], '\n') + 1
	text, _, _ := strings.Cut(v.text[start:], "\n")
	names, cues, _ := strings.Cut(text, ":")
	return line{names, cues}
}

// bucketKey returns what a word has in common with its stem: two letters, or a Chinese character.
func bucketKey(word string) string {
	_, size := utf8.DecodeRuneInString(word)
	return strings.TrimSuffix(word[:min(max(size, 2), len(word))], "-")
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
	starts := v.buckets[bucketKey(words[0])]
	if starts == nil {
		return nil
	}
	found := map[int][]line{}
	beginning := stablePrefix(words[0])
	for _, start := range *starts {
		if strings.HasPrefix(v.text[start:], beginning) {
			if size := stems.phraseLength(words, v.wordAt(int(start))); size > 0 {
				found[size] = append(found[size], v.lineAt(int(start)))
			}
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

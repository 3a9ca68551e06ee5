package rank

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func TestLookUp(t *testing.T) {
	const text = "# copy\ncopy clone 复制\n\nchart: x-ray copies-of 截图\n: copying"
	same := line{names: "copy clone 复制"}
	chart := line{names: "chart", cues: " x-ray copies-of 截图", foundByCue: true}
	light := line{cues: " copying", foundByCue: true}
	for words, want := range map[string]map[int][]line{
		"copi of it": {1: {same, light}, 2: {chart}},
		"copi":       {1: {same, light}},
		"x ray":      {2: {chart}},
		"截 个 图":      {3: {chart}},
		"chart":      {1: {{names: chart.names, cues: chart.cues}}},
		"cop":        {},
		"zebra":      {},
	} {
		if got := newVocabulary(text).lookUp(strings.Fields(words), stemmer{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, want %v", words, got, want)
		}
	}
	if got := newVocabulary("a b\r\nc: d\r\n").lookUp([]string{"b"}, stemmer{})[1]; len(got) != 1 || got[0].cues != "" {
		t.Errorf("with CRLF: got %v", got)
	}
}

func TestEveryWordOfTheVocabularyCanBeFound(t *testing.T) {
	v, stems := loadVocabulary(), stemmer{}
	if len(v.starts) == 0 {
		t.Fatal("there is no vocabulary")
	}
	form := regexp.MustCompile(`^([a-z0-9]+(-[a-z0-9]+)*|\p{Han}+)$`)
	for _, start := range v.starts {
		word := v.wordAt(int(start))
		first := strings.Split(stems.root(word), separator(word))[0]
		if !form.MatchString(word) || bucketOf(first) != bucketOf(word) || !strings.HasPrefix(word, stablePrefix(first)) {
			t.Errorf("%q, on the line of %q, would never match", word, v.lineAt(int(start)).names)
		}
	}
}

func BenchmarkNewVocabulary(b *testing.B) {
	text := loadVocabulary().text
	for b.Loop() {
		newVocabulary(text)
	}
}

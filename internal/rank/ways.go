package rank

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// What another way to say a want counts for, beside 1 for the want itself.
const (
	synonymWeight = 0.8  // a word on a line of names alone
	prefixWeight  = 0.8  // a longer word that the want begins
	nameWeight    = 0.65 // a name on a line with cues
	cueWeight     = 0.25
	ambiguity     = 0.25 // those two are divided by the number of the want's lines to this power
	agreement     = 0.4  // where two lines give the same word, the weaker adds this share
	mostWeight    = 0.9
)

// A way is a term or phrase by which documents say a want.
type way struct {
	term    string
	weight  float64
	holders []posting
}

// ways returns the other ways in which the documents say w.
func (x *Index) ways(w want) (ways []way) {
	at := map[string]int{}
	add := func(term string, weight float64) {
		if i, known := at[term]; known {
			ways[i].weight = min(mostWeight, max(ways[i].weight, weight)+agreement*min(ways[i].weight, weight))
		} else if holders := x.holders(term); len(holders) > 0 && term != w.term {
			at[term] = len(ways)
			ways = append(ways, way{term, weight, holders})
		}
	}
	addAll := func(words string, weight float64) {
		for word := range strings.FieldsSeq(words) {
			if utf8.RuneCountInString(word) > 1 { // one character is in too many words
				add(x.stems.root(word), weight)
			}
		}
	}
	share := math.Pow(float64(len(w.lines)), -ambiguity)
	for _, l := range w.lines {
		if l.cues == "" {
			addAll(l.names, synonymWeight)
		} else {
			addAll(l.names, nameWeight*share)
			addAll(l.cues, cueWeight*share)
		}
	}
	const shortest, most = 4, 20
	if len(w.term) >= shortest && !isChinese(w.term) {
		first, _ := slices.BinarySearch(x.sorted(), w.term)
		for _, term := range x.sorted()[first:min(first+most, len(x.postings))] {
			if strings.HasPrefix(term, w.term) {
				add(term, prefixWeight)
			}
		}
	}
	return ways
}

// holders returns the documents that have a term, or all of a phrase.
func (x *Index) holders(term string) []posting {
	if isChinese(term) && utf8.RuneCountInString(term) > 2 { // only pairs are indexed, so the first and the last stand for it
		word := []rune(term)
		return common(x.postings[string(word[:2])], x.postings[string(word[len(word)-2:])])
	}
	first, rest, phrase := strings.Cut(term, "-")
	if !phrase {
		return x.postings[term]
	}
	if joined := x.postings[x.stems.stem(strings.ReplaceAll(term, "-", ""))]; joined != nil {
		return joined
	}
	return common(x.postings[first], x.holders(rest))
}

// common returns the postings of a whose documents are in b.
func common(a, b []posting) (both []posting) {
	for _, p := range a {
		for len(b) > 0 && b[0].doc < p.doc {
			b = b[1:]
		}
		if len(b) == 0 {
			break
		} else if b[0].doc == p.doc {
			both = append(both, p)
		}
	}
	return both
}

package rank

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// What a line of the vocabulary says for a word as an expansion. Where several lines give a word, these add up.
const (
	synonymWeight = 1.0  // a word on a line of names alone
	nameWeight    = 0.36 // a name on a line with cues
	cueWeight     = 0.06 // a cue, for another cue of its line
	prefixWeight  = 0.19 // a longer word that begins with the query term
)

// An expansion is a term or phrase that documents use in place of a query term.
type expansion struct {
	term    string
	weight  float64
	holders []posting
}

// expand returns the other words that the documents use for q.
func (x *Index) expand(q queryTerm) (expansions []expansion) {
	position := map[string]int{}
	add := func(term string, weight float64) {
		if i, known := position[term]; known {
			expansions[i].weight += weight
			return
		}
		holders := x.holders(term)
		if len(holders) > 0 && term != q.term {
			position[term] = len(expansions)
			expansions = append(expansions, expansion{term, weight, holders})
		}
	}
	addAll := func(words string, weight float64) {
		for word := range strings.FieldsSeq(words) {
			if utf8.RuneCountInString(word) > 1 { // one character is in too many words
				add(x.stems.root(word), weight)
			}
		}
	}
	share := 1 / math.Sqrt(float64(len(q.lines))) // a term with many senses says less for each
	for _, l := range q.lines {
		if l.cues == "" {
			addAll(l.names, synonymWeight*share)
		} else {
			addAll(l.names, nameWeight*share)
		}
		if l.foundByCue {
			addAll(l.cues, cueWeight*share)
		}
	}
	for _, term := range x.termsWithPrefix(q.term) {
		add(term, prefixWeight)
	}
	return expansions
}

// termsWithPrefix returns the first few terms that begin with prefix, unless it is too short to mean much.
func (x *Index) termsWithPrefix(prefix string) []string {
	const (
		minPrefix = 4
		maxTerms  = 20
	)
	if len(prefix) < minPrefix || isChinese(prefix) {
		return nil
	}
	terms := x.sorted()
	first, _ := slices.BinarySearch(terms, prefix)
	end := first
	for end < min(first+maxTerms, len(terms)) && strings.HasPrefix(terms[end], prefix) {
		end++
	}
	return terms[first:end]
}

// holders returns the documents that have a term, or all of a phrase.
func (x *Index) holders(term string) []posting {
	if isChinese(term) && utf8.RuneCountInString(term) > 2 {
		// Only pairs are indexed, so the first and the last stand for the word.
		word := []rune(term)
		return common(x.postingsOf(string(word[:2])), x.postingsOf(string(word[len(word)-2:])))
	}
	first, rest, phrase := strings.Cut(term, "-")
	if !phrase {
		return x.postingsOf(term)
	}
	if joined := x.postingsOf(x.stems.stem(strings.ReplaceAll(term, "-", ""))); joined != nil {
		return joined
	}
	return common(x.postingsOf(first), x.holders(rest))
}

// common returns the postings of a whose documents are in b.
func common(a, b []posting) (both []posting) {
	for _, p := range a {
		for len(b) > 0 && b[0].doc < p.doc {
			b = b[1:]
		}
		if len(b) == 0 {
			break
		}
		if b[0].doc == p.doc {
			both = append(both, p)
		}
	}
	return both
}

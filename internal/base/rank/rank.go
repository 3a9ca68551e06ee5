// Package rank finds the documents that best match a query, with BM25F over English and Chinese.
package rank

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
)

// saturation is the usual BM25 constant for how fast repeats stop counting.
const saturation = 1.2

// UsualLengthCost suits a field of running text.
const UsualLengthCost = 0.75

// A Field says how one part of each document counts.
type Field struct {
	Weight     float64 // of each term in it
	LengthCost float64 // how much its length is held against it, from 0 to below 1
}

// An Index is safe for concurrent searches.
type Index struct {
	terms      map[string]int32 // each one's place in postings
	postings   [][]posting
	size       int
	termCounts []int32         // how many different terms each document has
	sorted     func() []string // the terms

	mu    sync.Mutex
	stems stemmer // kept for ScoreRelated, since stemming is the slowest part of it
}

type posting struct {
	doc    int32
	weight float32
}

// A Hit is a document, by its position in the list given to New.
type Hit struct {
	Doc   int
	Score float64
}

// New indexes docs. Each document has one text for each of the fields.
func New(docs [][]string, fields ...Field) *Index {
	index := &Index{terms: map[string]int32{}, size: len(docs), stems: stemmer{}}
	index.sorted = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(index.terms)) })
	// Bytes stand in for terms as the measure of length, which spares a pass over the text.
	// Empty fields are left out of the mean, or a field that few documents have would count for nothing.
	totals := make([]float64, len(fields))
	filled := make([]float64, len(fields))
	for _, doc := range docs {
		for field, text := range doc {
			totals[field] += float64(len(text))
			filled[field] += float64(min(len(text), 1))
		}
	}
	index.termCounts = make([]int32, len(docs))
	analysed := index.analyse(docs)
	for i, doc := range docs {
		for field, text := range doc {
			relative := float64(len(text)) * filled[field] / (totals[field] + 1)
			cost := fields[field].LengthCost
			each := float32(fields[field].Weight / (1 - cost + cost*relative))
			for _, term := range analysed[text] {
				index.add(term, int32(i), each)
			}
		}
	}
	return index
}

// analyse numbers the terms of docs, and returns those of each text. A text that is repeated is read once.
// It also makes room for the postings, in one allocation.
func (x *Index) analyse(docs [][]string) map[string][]int32 {
	analysed := map[string][]int32{}
	var terms []int32
	var counts []int32  // of the documents that have each term
	var lastDoc []int32 // the last of them, from 1
	total := 0
	for i, doc := range docs {
		for _, text := range doc {
			if _, known := analysed[text]; !known {
				terms = terms[:0]
				for term := range x.stems.terms(text) {
					terms = append(terms, x.number(term))
				}
				analysed[text] = slices.Clone(terms)
				counts = append(counts, make([]int32, len(x.terms)-len(counts))...)
				lastDoc = append(lastDoc, make([]int32, len(x.terms)-len(lastDoc))...)
			}
			for _, term := range analysed[text] {
				if lastDoc[term] != int32(i+1) {
					lastDoc[term] = int32(i + 1)
					counts[term]++
					total++
				}
			}
		}
	}
	room := make([]posting, total)
	x.postings = make([][]posting, len(counts))
	for term, count := range counts {
		x.postings[term] = room[:0:count]
		room = room[count:]
	}
	return analysed
}

func (x *Index) number(term string) int32 {
	number, known := x.terms[term]
	if !known {
		number = int32(len(x.terms))
		x.terms[term] = number
	}
	return number
}

func (x *Index) add(term, doc int32, weight float32) {
	list := x.postings[term]
	if last := len(list) - 1; last >= 0 && list[last].doc == doc {
		list[last].weight += weight
		return
	}
	x.postings[term] = append(list, posting{doc, weight})
	x.termCounts[doc]++
}

// postingsOf returns the documents that have term, or nil.
func (x *Index) postingsOf(term string) []posting {
	number, known := x.terms[term]
	if !known {
		return nil
	}
	return x.postings[number]
}

// Search returns up to limit documents that share a term with query, best first.
func (x *Index) Search(query string, limit int) (hits []Hit) {
	scores := make([]float64, x.size)
	terms := slices.Compact(slices.Sorted(stemmer{}.terms(query)))
	for _, term := range terms {
		list := x.postingsOf(term)
		rarity := x.rarity(list)
		for _, p := range list {
			scores[p.doc] += rarity * p.strength(saturation)
		}
	}
	for doc, score := range scores {
		if score > 0 {
			hits = append(hits, Hit{doc, score})
		}
	}
	slices.SortFunc(hits, BestFirst)
	return hits[:min(limit, len(hits))]
}

// BestFirst orders hits by falling score, and then as their documents were given.
func BestFirst(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) }

// rarity is what a term is worth, given the documents that hold it.
func (x *Index) rarity(holders []posting) float64 {
	return math.Log(1 + (float64(x.size-len(holders))+0.5)/(float64(len(holders))+0.5))
}

// strength is how much a document is about a term, from 0 to 1.
func (p posting) strength(saturation float64) float64 {
	return float64(p.weight) / (float64(p.weight) + saturation)
}

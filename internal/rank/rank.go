// Package rank finds the documents that best match a query, with BM25F over English and Chinese.
package rank

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
)

// The usual BM25 constants: how fast repeats stop counting, and how much length is held against a field.
const (
	saturation = 1.2
	lengthCost = 0.75
)

// An Index is safe for concurrent searches.
type Index struct {
	postings map[string][]posting
	size     int
	sorted   func() []string // the terms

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

// New indexes docs. Each document is a list of fields, and a term in field i counts weights[i] times.
func New(docs [][]string, weights ...float64) *Index {
	index := &Index{postings: map[string][]posting{}, size: len(docs), stems: stemmer{}}
	index.sorted = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(index.postings)) })
	// Bytes stand in for terms as the measure of length, which spares a pass over the text.
	// Empty fields are left out of the mean, or a field that few documents have would count for nothing.
	totals := make([]float64, len(weights))
	filled := make([]float64, len(weights))
	for _, doc := range docs {
		for field, text := range doc {
			totals[field] += float64(len(text))
			filled[field] += float64(min(len(text), 1))
		}
	}
	for i, doc := range docs {
		for field, text := range doc {
			relative := float64(len(text)) * filled[field] / (totals[field] + 1)
			each := float32(weights[field] / (1 - lengthCost + lengthCost*relative))
			for term := range index.stems.terms(text) {
				index.add(term, int32(i), each)
			}
		}
	}
	return index
}

func (x *Index) add(term string, doc int32, weight float32) {
	list := x.postings[term]
	if last := len(list) - 1; last >= 0 && list[last].doc == doc {
		list[last].weight += weight
		return
	}
	x.postings[term] = append(list, posting{doc, weight})
}

// Search returns up to limit documents that share a term with query, best first.
func (x *Index) Search(query string, limit int) (hits []Hit) {
	scores := make([]float64, x.size)
	terms := slices.Compact(slices.Sorted(stemmer{}.terms(query)))
	for _, term := range terms {
		list := x.postings[term]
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

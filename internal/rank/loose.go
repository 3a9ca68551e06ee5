package rank

import (
	"math"
	"slices"
)

const (
	echo            = 0.25 // of a document's ways to say one want, the best counts whole and the others by this much
	ceiling         = 0.85 // no way to say a want, however rare, is worth more than this share of the want's own rarity
	repeat          = 0.5  // what is left of a term's worth for each earlier want that led to it
	looseSaturation = 2.0  // a word that was not asked for must stand out more in a document
	kinship         = 0.3  // the share of its family's score that a document gets
	familyCost      = 0.4  // a large family matches more by chance, so its score is divided by its size to this power
)

// mostStems bounds what an index remembers. The whole vocabulary has about a fifth as many words.
const mostStems = 100_000

// Loose scores each document for a request that may not use its words, or its language.
// families numbers each document's family, from 0. A match speaks for the rest of
// its family: the subject is right, even if the verb is not.
func (x *Index) Loose(query string, families []int) []float64 {
	if x.size == 0 {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.stems) > mostStems {
		clear(x.stems)
	}
	m := matcher{x, map[string]float64{}, make([]float64, x.size), make([]float64, x.size)}
	scores := make([]float64, x.size)
	kin := make([]family, slices.Max(families)+1)
	for _, w := range x.read(query) {
		for doc, score := range m.match(w) {
			if score > 0 {
				scores[doc] += score
				f := &kin[families[doc]]
				f.sum = f.sum + score
				f.best = max(f.best, score)
			}
		}
		for i, f := range kin { // several matches say more than the best one, and less than their sum
			kin[i] = family{score: f.score + math.Sqrt(f.sum*f.best)}
		}
	}
	for _, i := range families {
		kin[i].size++
	}
	for i, f := range kin {
		kin[i].score *= kinship / math.Pow(max(f.size, 1), familyCost)
	}
	for doc, i := range families {
		scores[doc] += kin[i].score
	}
	return scores
}

type family struct {
	score, size float64
	sum, best   float64 // of its documents' scores for the current want
}

// A matcher scores the wants of one request in turn.
type matcher struct {
	index        *Index
	used         map[string]float64 // how much earlier wants have drawn on each term
	scores, best []float64
}

// match returns each document's score for w. It is valid until the next call.
func (m *matcher) match(w want) []float64 {
	clear(m.scores)
	clear(m.best)
	own := way{w.term, 1, m.index.holders(w.term)}
	most := ceiling * m.index.rarity(own.holders)
	add := func(way way, saturation float64) {
		weight := w.weight * way.weight
		worth := weight * min(m.index.rarity(way.holders), most) * math.Pow(repeat, m.used[way.term])
		m.used[way.term] += weight
		for _, p := range way.holders {
			score := worth * p.strength(saturation)
			m.scores[p.doc] += echo*score + (1-echo)*max(0, score-m.best[p.doc])
			m.best[p.doc] = max(m.best[p.doc], score)
		}
	}
	add(own, saturation)
	for _, way := range m.index.ways(w) {
		add(way, looseSaturation)
	}
	return m.scores
}

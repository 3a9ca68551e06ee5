package rank

import "math"

const (
	echo       = 0.2  // of a document's ways to say one want, the best counts whole and the others by this much
	ceiling    = 1.1  // a rare synonym is worth at most this many times the word that was used
	repeat     = 0.5  // what is left of a term's worth for each earlier want that led to it
	kinship    = 0.4  // the share of its family's best score for a want that a document gets
	familyCost = 0.12 // a large family matches more by chance, so that share is divided by its size to this power
)

// Loose scores each document for a request that may not use its words, or its language.
// families gives each document a number below the count of documents. A match speaks for
// the rest of its family: the subject is right, even if the verb is not.
func (x *Index) Loose(query string, families []int) []float64 {
	stems, used := stemmer{}, map[string]float64{}
	scores, best := make([]float64, x.size), make([]float64, x.size)
	kin, kinBest := make([]float64, x.size), make([]float64, x.size)
	for _, w := range x.read(query, stems) {
		own := way{w.term, 1, x.holders(w.term, stems)}
		most := ceiling * x.rarity(own.holders)
		for _, way := range append([]way{own}, x.ways(w, stems)...) {
			worth := w.weight * way.weight * min(x.rarity(way.holders), most) * math.Pow(repeat, used[way.term])
			used[way.term] += w.weight * way.weight
			for _, p := range way.holders {
				score := worth * p.strength()
				scores[p.doc] += echo*score + (1-echo)*max(0, score-best[p.doc])
				best[p.doc] = max(best[p.doc], score)
				if family := families[p.doc]; score > kinBest[family] {
					kin[family], kinBest[family] = kin[family]+score-kinBest[family], score
				}
			}
		}
		clear(best)
		clear(kinBest)
	}
	sizes := map[int]float64{}
	for _, family := range families {
		sizes[family]++
	}
	for family, size := range sizes {
		kin[family] *= kinship / math.Pow(size, familyCost)
	}
	for doc, family := range families {
		scores[doc] += kin[family]
	}
	return scores
}

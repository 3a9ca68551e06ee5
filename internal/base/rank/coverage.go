package rank

import "slices"

// Coverage returns the largest share of query, from 0 to 1, that one document has in the same or in close words.
// A score cannot tell that: it ranks the documents even if all of them are far off.
func (x *Index) Coverage(query string) float64 {
	const closeWeight = 0.135 // a weaker expansion is only a cue
	x.mu.Lock()
	defer x.mu.Unlock()
	covered := make([]float64, x.size)
	total := 0.0
	for _, q := range x.parseQuery(query) {
		has := map[int32]bool{}
		for _, e := range append(x.expand(q), expansion{q.term, 1, x.holders(q.term)}) {
			for _, p := range e.holders {
				has[p.doc] = has[p.doc] || e.weight >= closeWeight
			}
		}
		if isChinese(q.term) && len(has) == 0 && len(q.lines) == 0 {
			continue // a pair of characters that spans two words
		}
		total += q.weight
		for doc, found := range has {
			if found {
				covered[doc] += q.weight
			}
		}
	}
	if total == 0 {
		return 0
	}
	return slices.Max(append(covered, 0)) / total
}

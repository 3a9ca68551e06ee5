package rank

import (
	"math"
	"slices"
)

const (
	// A word that was not asked for must stand out more in a document, and then counts for this much more.
	expansionSaturation = 6.7
	expansionScale      = 3.0
	// A wordy document matches more by chance, so its score is divided by its number of terms to this power.
	wordinessPenalty = 0.19
	// A large group does too, so its score is divided by its size to this power.
	groupSizePenalty = 0.36
	// The share of its group's score that a document gets even if it matches nothing itself.
	groupShare = 0.02
)

// maxStems bounds what an index remembers. The whole vocabulary has about a fifth as many words.
const maxStems = 100_000

// Prepare does the work that the first ScoreRelated would start with. It can run while documents are indexed.
func Prepare() {
	loadVocabulary()
	shapes()
}

// ScoreRelated scores each document for a request that may not use its words, or its language.
// groupOf numbers each document's group, from 0. A match raises the rest of its group too:
// the subject is right, even if the verb is not.
func (x *Index) ScoreRelated(query string, groupOf []int) []float64 {
	if x.size == 0 {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.stems) > maxStems {
		clear(x.stems)
	}
	scores := make([]float64, x.size)
	evidence := make([]float64, x.size)
	groups := make([]group, slices.Max(groupOf)+1)
	for _, q := range x.parseQuery(query) {
		x.gatherEvidence(q, evidence)
		for doc, sum := range evidence {
			if sum > 0 {
				// The root makes matching several of the query's terms worth more than matching one in many ways.
				score := q.weight * math.Sqrt(sum)
				scores[doc] += score
				groups[groupOf[doc]].addMatch(score)
			}
		}
		for i := range groups {
			groups[i].endTerm()
		}
	}
	for doc, score := range scores {
		if score > 0 {
			scores[doc] /= math.Pow(float64(x.termCounts[doc]), wordinessPenalty)
		}
	}
	weighByGroup(scores, groups, groupOf)
	return scores
}

// gatherEvidence sets each document's place in evidence to the sum of its matches for q and for its expansions.
func (x *Index) gatherEvidence(q queryTerm, evidence []float64) {
	clear(evidence)
	add := func(holders []posting, weight, saturation float64) {
		rarity := x.rarity(holders)
		for _, p := range holders {
			evidence[p.doc] += weight * rarity * rarity * p.strength(saturation)
		}
	}
	add(x.holders(q.term), 1, saturation)
	for _, e := range x.expand(q) {
		add(e.holders, expansionScale*e.weight/(1+e.weight), expansionSaturation)
	}
}

// weighByGroup scales each score by how well its group matches. The root lets a lone good match still come first.
func weighByGroup(scores []float64, groups []group, groupOf []int) {
	for _, i := range groupOf {
		groups[i].size++
	}
	for i, g := range groups {
		groups[i].score /= math.Pow(max(g.size, 1), groupSizePenalty)
	}
	for doc, i := range groupOf {
		scores[doc] += groupShare * groups[i].score
		scores[doc] *= math.Sqrt(groups[i].score)
	}
}

// A group is documents on one subject, such as the tools of one server.
type group struct {
	score, size float64
	sum, best   float64 // of its documents' scores for the current query term
}

func (g *group) addMatch(score float64) {
	g.sum += score
	g.best = max(g.best, score)
}

// endTerm counts the matches for one query term. Several say more than the best one, and less than their sum.
func (g *group) endTerm() {
	g.score += math.Sqrt(g.sum * g.best)
	g.sum = 0
	g.best = 0
}

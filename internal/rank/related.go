package rank

import (
	"math"
	"slices"
)

const (
	// Of a document's matches for one query term, the best counts whole and the others by this much.
	extraMatchWeight = 0.25
	// No expansion, however rare, is worth more than this share of the query term's own rarity.
	maxRarityShare = 0.85
	// A word that was not asked for must stand out more in a document.
	expansionSaturation = 2.0
	// The share of its group's score that a document gets.
	groupShare = 0.3
	// A large group matches more by chance, so its score is divided by its size to this power.
	groupSizePenalty = 0.4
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
	m := matcher{index: x, scores: make([]float64, x.size), best: make([]float64, x.size)}
	scores := make([]float64, x.size)
	groups := make([]group, slices.Max(groupOf)+1)
	for _, q := range x.parseQuery(query) {
		for doc, score := range m.match(q) {
			if score > 0 {
				scores[doc] += score
				groups[groupOf[doc]].addMatch(score)
			}
		}
		for i := range groups {
			groups[i].endTerm()
		}
	}
	addGroupScores(scores, groups, groupOf)
	return scores
}

func addGroupScores(scores []float64, groups []group, groupOf []int) {
	for _, i := range groupOf {
		groups[i].size++
	}
	for i, g := range groups {
		groups[i].score *= groupShare / math.Pow(max(g.size, 1), groupSizePenalty)
	}
	for doc, i := range groupOf {
		scores[doc] += groups[i].score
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

// A matcher scores the terms of one query in turn.
type matcher struct {
	index        *Index
	scores, best []float64
}

// match returns each document's score for q. It is valid until the next call.
func (m *matcher) match(q queryTerm) []float64 {
	clear(m.scores)
	clear(m.best)
	exact := expansion{q.term, 1, m.index.holders(q.term)}
	maxRarity := maxRarityShare * m.index.rarity(exact.holders)
	add := func(e expansion, saturation float64) {
		worth := q.weight * e.weight * min(m.index.rarity(e.holders), maxRarity)
		for _, p := range e.holders {
			score := worth * p.strength(saturation)
			m.scores[p.doc] += extraMatchWeight*score + (1-extraMatchWeight)*max(0, score-m.best[p.doc])
			m.best[p.doc] = max(m.best[p.doc], score)
		}
	}
	add(exact, saturation)
	for _, e := range m.index.expand(q) {
		add(e, expansionSaturation)
	}
	return m.scores
}

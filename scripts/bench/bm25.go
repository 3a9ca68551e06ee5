package main

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"agentchat/internal/tools"
)

// bm25 is the baseline: the textbook formula over each tool's name and description.
type bm25 struct {
	tools   []*tools.Tool
	counts  []map[string]float64
	lengths []float64
	holders map[string]float64
	average float64
}

var plainWord = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z]+|\p{Han}`)

func plainWords(text string) []string {
	return strings.Fields(strings.ToLower(strings.Join(plainWord.FindAllString(text, -1), " ")))
}

func newBM25(list []*tools.Tool) *bm25 {
	b := &bm25{tools: list, holders: map[string]float64{}}
	for _, tool := range list {
		words := plainWords(tool.OwnName + " " + tool.Description)
		counts := map[string]float64{}
		for _, word := range words {
			counts[word]++
			if counts[word] == 1 {
				b.holders[word]++
			}
		}
		b.counts = append(b.counts, counts)
		b.lengths = append(b.lengths, float64(len(words)))
		b.average += float64(len(words)) / float64(len(list))
	}
	return b
}

func (b *bm25) search(query string, top int) (found []*tools.Tool) {
	const k1, lengthCost = 1.2, 0.75
	scores := map[*tools.Tool]float64{}
	for _, word := range plainWords(query) {
		rarity := math.Log(1 + (float64(len(b.tools))-b.holders[word]+0.5)/(b.holders[word]+0.5))
		for i, tool := range b.tools {
			if n := b.counts[i][word]; n > 0 {
				scores[tool] += rarity * n / (n + k1*(1-lengthCost+lengthCost*b.lengths[i]/b.average))
			}
		}
	}
	found = slices.DeleteFunc(slices.Clone(b.tools), func(t *tools.Tool) bool { return scores[t] == 0 })
	slices.SortStableFunc(found, func(x, y *tools.Tool) int { return cmp.Compare(scores[y], scores[x]) })
	return found[:min(top, len(found))]
}

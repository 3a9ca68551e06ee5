package rank

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/textutil"
)

// What a word of a request counts for, beside 1 for an ordinary one.
const (
	impliedWeight   = 0.7  // the kind of a value
	valueWeight     = 0.33 // a word inside a value
	quotedWeight    = 0.4  // a word in quotes or after a colon, which is mostly what to work on
	inPhraseWeight  = 0.63 // the phrase itself counts too
	lightWeight     = 0.36 // one that says little, such as "need"
	characterWeight = 0.3  // a letter, a digit or a Chinese character alone
)

// maxQueryTerms bounds the work for a long message, which mostly says what it is after at the start.
const maxQueryTerms = 80

// minCompound keeps "do I" from being read as DOI.
const minCompound = 5

// fillers are Chinese characters that only hold a request together.
const fillers = "的了吗呢吧啊我你他她它们这那个些是有在和与把被给帮请一下么什怎样想要能就都还也"

var (
	wordPattern  = textutil.Pattern(`\p{Han}|(?:[^\P{L}\p{Han}]|\d)+`)
	quotePattern = textutil.Pattern(`"[^"]+"|“[^”]+”|「[^」]+」|\B'[^']+'\B|(:\s|：)(?s:.+)`)
)

// A queryTerm is a term or phrase of a request, and the lines of the vocabulary that it is on.
type queryTerm struct {
	term   string
	weight float64
	lines  []line
}

// A request is a query, as it is read for one index.
type request struct {
	index *Index
	terms []queryTerm
}

// parseQuery returns what query asks for.
func (x *Index) parseQuery(query string) []queryTerm {
	r := request{index: x}
	prose, implied, values := extractValues(query)
	r.addTerms(implied, impliedWeight, nil)
	quoted := strings.Join(quotePattern().FindAllString(prose, -1), " ")
	prose = quotePattern().ReplaceAllString(prose, " ")
	r.addTerms(prose, 1, r.addPhrases(prose, 1))
	r.addTerms(quoted, quotedWeight, r.addPhrases(quoted, quotedWeight))
	r.addTerms(values, valueWeight, nil)
	return r.terms
}

// addPhrases adds the longest phrases and Chinese words of text that the vocabulary has.
// It returns the terms in them.
func (r *request) addPhrases(text string, weight float64) (inPhrase map[string]bool) {
	words := wordPattern().FindAllString(strings.ToLower(text), maxQueryTerms)
	roots := make([]string, len(words))
	for i, word := range words {
		roots[i] = r.index.stems.root(word)
	}
	inPhrase = map[string]bool{}
	covered := 0 // the words before this one are in a phrase already
	for i := range words {
		found := loadVocabulary().lookUp(roots[i:], r.index.stems)
		longest := 0
		for size := range found {
			longest = max(longest, size)
		}
		if longest > 1 && i+longest > covered {
			phrase := strings.Join(words[i:i+longest], separator(words[i]))
			r.add(r.index.stems.root(phrase), weight, found[longest])
			for term := range r.index.stems.terms(phrase) {
				inPhrase[term] = true
			}
			covered = i + longest
		}
		r.addCompounds(words[i:], weight)
	}
	return inPhrase
}

// addCompounds adds the first two or three words as one, if a document writes them so: "time zone" for timezone.
func (r *request) addCompounds(words []string, weight float64) {
	if isChinese(words[0]) {
		return
	}
	for size := 2; size <= min(3, len(words)); size++ {
		joined := strings.Join(words[:size], "")
		if len(joined) >= minCompound && r.index.postingsOf(r.index.stems.stem(joined)) != nil {
			r.addTerms(joined, weight, nil)
		}
	}
}

func (r *request) addTerms(text string, weight float64, inPhrase map[string]bool) {
	for term := range r.index.stems.terms(text) {
		share := 1.0
		chinese := isChinese(term)
		switch {
		case r.has(term), chinese && inPhrase[term], chinese && strings.ContainsAny(term, fillers):
			continue
		case inPhrase[term]:
			share = inPhraseWeight
		case utf8.RuneCountInString(term) == 1:
			share = characterWeight
		}
		words := strings.Split(term, separator(term))
		r.add(term, weight*share, loadVocabulary().lookUp(words, r.index.stems)[len(words)])
	}
}

func (r *request) has(term string) bool {
	return slices.ContainsFunc(r.terms, func(q queryTerm) bool { return q.term == term })
}

func (r *request) add(term string, weight float64, lines []line) {
	if slices.ContainsFunc(lines, func(l line) bool { return l.names == "" }) {
		weight *= lightWeight
		lines = nil // so that "thanks" matches nothing
	}
	if len(r.terms) < maxQueryTerms && !r.has(term) {
		r.terms = append(r.terms, queryTerm{term, weight, lines})
	}
}

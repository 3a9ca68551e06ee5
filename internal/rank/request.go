package rank

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// What a word of a request counts for, beside 1 for an ordinary one.
const (
	impliedWeight   = 0.7  // the kind of a value
	valueWeight     = 0.15 // a word inside a value
	quotedWeight    = 0.4  // a word in quotes or after a colon, which is mostly what to work on
	inPhraseWeight  = 0.75 // the phrase itself counts too
	lightWeight     = 0.5  // one that says little, such as "need"
	characterWeight = 0.45 // a Chinese character alone
)

// mostWants bounds the work for a long message, which mostly says what it is after at the start.
const mostWants = 80

// fillers are Chinese characters that only hold a request together.
const fillers = "的了吗呢吧啊我你他她它们这那个些是有在和与把被给帮请一下么什怎样想要能就都还也"

var (
	wordPattern  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\p{Han}|(?:[^\P{L}\p{Han}]|\d)+`) })
	quotePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`"[^"]+"|“[^”]+”|「[^」]+」|\B'[^']+'\B|(:\s|：)(?s:.+)`)
	})
	codePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b([A-Za-z]{2,})\d+\b`) })
)

// A want is a term or phrase of a request, and the lines of the vocabulary that it is on.
type want struct {
	term   string
	weight float64
	lines  []line
}

// A request is a query, as it is read for one index.
type request struct {
	index *Index
	wants []want
}

// read returns what query asks for.
func (x *Index) read(query string) []want {
	r := request{index: x}
	prose, implied, values := liftValues(query)
	r.addTerms(implied, impliedWeight, nil)
	quoted := strings.Join(quotePattern().FindAllString(prose, -1), " ")
	prose = quotePattern().ReplaceAllString(prose, " ")
	r.addTerms(prose, 1, r.addPhrases(prose, 1))
	r.addTerms(quoted, quotedWeight, r.addPhrases(quoted, quotedWeight))
	for _, code := range codePattern().FindAllStringSubmatch(prose, -1) { // the letters of RFC9110 name its kind
		r.addTerms(code[1], impliedWeight, nil)
	}
	r.addTerms(values, valueWeight, nil)
	return r.wants
}

// addPhrases adds the longest phrases and Chinese words of text that the vocabulary has, and returns the terms in them.
func (r *request) addPhrases(text string, weight float64) (inPhrase map[string]bool) {
	words := wordPattern().FindAllString(strings.ToLower(text), mostWants)
	roots := make([]string, len(words))
	for i, word := range words {
		roots[i] = r.index.stems.root(word)
	}
	inPhrase = map[string]bool{}
	reach := 0
	for i := range words {
		found := theVocabulary().lookUp(roots[i:], r.index.stems)
		if size := slices.Max(append(slices.Collect(maps.Keys(found)), 0)); size > 1 && i+size > reach {
			phrase := strings.Join(words[i:i+size], separator(words[i]))
			r.add(r.index.stems.root(phrase), weight, found[size])
			for term := range r.index.stems.terms(phrase) {
				inPhrase[term] = true
			}
			reach = i + size
		}
		for end := i + 2; end <= min(i+3, len(words)) && !isChinese(words[i]); end++ { // "time zone" for timezone
			if joined := strings.Join(words[i:end], ""); r.index.postings[r.index.stems.stem(joined)] != nil {
				r.addTerms(joined, weight, nil)
			}
		}
	}
	return inPhrase
}

func (r *request) addTerms(text string, weight float64, inPhrase map[string]bool) {
	for term := range r.index.stems.terms(text) {
		share := 1.0
		switch chinese := isChinese(term); {
		case r.has(term) || chinese && (inPhrase[term] || strings.ContainsAny(term, fillers)):
			continue
		case inPhrase[term]:
			share = inPhraseWeight
		case chinese && utf8.RuneCountInString(term) == 1:
			share = characterWeight
		}
		words := strings.Split(term, separator(term))
		r.add(term, weight*share, theVocabulary().lookUp(words, r.index.stems)[len(words)])
	}
}

func (r *request) has(term string) bool {
	return slices.ContainsFunc(r.wants, func(w want) bool { return w.term == term })
}

func (r *request) add(term string, weight float64, lines []line) {
	if slices.ContainsFunc(lines, func(l line) bool { return l.names == "" }) {
		weight = weight * lightWeight
		lines = nil // so that "thanks" matches nothing
	}
	if len(r.wants) < mostWants && !r.has(term) {
		r.wants = append(r.wants, want{term, weight, lines})
	}
}

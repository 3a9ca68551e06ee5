package guard

import "strings"

// A byteSet is a set of bytes.
type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

const (
	digitBytes = "0123456789"
	wordBytes  = digitBytes + "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// An alphabet says where a pattern can match, since running one over a whole text is slow:
// every match is made of bytes of all, and has one of some.
type alphabet struct{ some, all *byteSet }

var (
	tokenBytes  = alphabet{setOf("-_AJ"), setOf(wordBytes + "-.")}
	emailBytes  = alphabet{setOf("@"), setOf(wordBytes + ".%+'-@")}
	numberBytes = alphabet{setOf(digitBytes), setOf(digitBytes + "Xx +().-")}
)

// stretches returns the parts of text where a match can be. Each has a byte more on each side, for \b to see.
func (a alphabet) stretches(text string) (found [][2]int) {
	const shortest = len("a@b.cc")
	for end := 0; end < len(text); end++ {
		if !a.some[text[end]] {
			continue
		}
		start := end
		for start > 0 && a.all[text[start-1]] {
			start--
		}
		for end < len(text) && a.all[text[end]] {
			end++
		}
		if end-start >= shortest {
			found = append(found, [2]int{max(start-1, 0), min(end+1, len(text))})
		}
	}
	return found
}

// matches returns where d's pattern matches text, given the stretches of d's alphabet.
func (d detector) matches(text string, stretches [][2]int) (spans [][]int) {
	if d.alphabet == tokenBytes && strings.Contains(text, "PRIVATE KEY") { // which has an alphabet of its own
		return d.pattern().FindAllStringIndex(text, -1)
	}
	for _, stretch := range stretches {
		part := text[stretch[0]:stretch[1]]
		if !d.possible(part) {
			continue
		}
		for _, span := range d.pattern().FindAllStringIndex(part, -1) {
			spans = append(spans, []int{stretch[0] + span[0], stretch[0] + span[1]})
		}
	}
	return spans
}

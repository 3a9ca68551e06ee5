package recorder

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// indexWord returns where word is in text, from the offset on, other than as part of a longer word or code; or -1.
// Chinese has no spaces, so only ASCII joins.
func indexWord(text, word string, from int) int {
	isWord := func(i int) bool { return isAlnum(text, i) || 0 <= i && i < len(text) && text[i] == '_' }
	joined := func(edge, step int) bool {
		if !isWord(edge) {
			return false
		}
		next := edge + step
		if isWord(next) {
			return true
		}
		if !isWord(next + step) {
			return false
		}
		beforeDigit := text[next+step] <= '9'
		return text[next] == '-' || text[next] == '.' && beforeDigit
	}
	for word != "" {
		found := strings.Index(text[from:], word)
		if found < 0 {
			break
		}
		at := from + found
		if !joined(at, -1) && !joined(at+len(word)-1, 1) {
			return at
		}
		from += found + 1
	}
	return -1
}

// indexPart is indexWord for a name, which also counts as a part of a longer one such as notes-Ann_1.md.
func indexPart(text, word string, from int) int {
	for at := from; word != ""; at++ {
		found := strings.Index(text[at:], word)
		if found < 0 {
			break
		}
		at += found
		end := at + len(word)
		joinedLeft := isAlnum(text, at-1) && isAlnum(text, at)
		joinedRight := isAlnum(text, end-1) && isAlnum(text, end)
		if !joinedLeft && !joinedRight {
			return at
		}
	}
	return -1
}

func isAlnum(text string, i int) bool {
	return 0 <= i && i < len(text) && text[i] <= unicode.MaxASCII && isLetterOrDigit(rune(text[i]))
}

// A piece is literal text and then, unless it is the last, an expression.
type piece struct {
	text, from string
	isText     bool // the expression gives a string
}

// pieces splits text at the secrets, the user's values and the results' values inside it.
func (r *recorder) pieces(key, text string) (pieces []piece) {
	type span struct {
		start, end int
		value      gjson.Result
		secret     *variable
	}
	var spans []span
	taken := make([]bool, len(text))
	mark := func(word string, find func(text, word string, from int) int, s span) {
		for at := find(text, word, 0); at >= 0; at = find(text, word, at+len(word)) {
			s.start = at
			s.end = at + len(word)
			if !slices.Contains(taken[s.start:s.end], true) {
				spans = append(spans, s)
				copy(taken[at:], slices.Repeat([]bool{true}, len(word)))
			}
		}
	}
	for _, i := range r.secretValues.inside(text) {
		secret := r.secrets[i]
		mark(secret.value, indexSecret, span{secret: secret, value: gjson.Parse(string(rawjson.Encode(secret.value)))})
	}
	for _, v := range r.candidates(key, text) {
		word := rawjson.Text(v)
		find := indexWord
		if strings.ContainsFunc(word, unicode.IsLetter) {
			find = indexPart
		}
		mark(word, find, span{value: v})
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	copied := 0
	for _, s := range spans {
		from := r.origin(key, s.value)
		if from == "" && s.secret != nil {
			from = r.use(s.secret)
			s.value.Type = gjson.Number
		}
		if from != "" {
			pieces = append(pieces, piece{text[copied:s.start], from, s.value.Type == gjson.String})
			copied = s.end
		}
	}
	return append(pieces, piece{text: text[copied:]})
}

// candidates returns the values that text may have taken from elsewhere, the longest first.
func (r *recorder) candidates(key, text string) (values []gjson.Result) {
	const longestPath = 300
	for _, i := range r.userValues.inside(text) {
		s := r.fromUser[i]
		if s.since < r.now && len(s.value) >= shortest {
			values = append(values, gjson.ParseBytes(s.fallback))
		}
	}
	for _, i := range r.sourceValues.inside(text) {
		values = append(values, r.sources[i].value)
	}
	codes := codePattern().FindAllString(text, 200)
	for i, c := range text { // a path may start with a folder that was named
		if (c == '/' || c == '\\') && len(text) <= longestPath {
			codes = append(codes, text[:i])
		}
	}
	for _, code := range codes {
		v := gjson.ParseBytes(rawjson.Encode(code))
		if isCode(code) && (r.userValue(key, v) != nil || r.inProse(code, false) != nil) {
			values = append(values, v)
		}
	}
	slices.SortStableFunc(values, func(a, b gjson.Result) int { return len(b.String()) - len(a.String()) })
	return values
}

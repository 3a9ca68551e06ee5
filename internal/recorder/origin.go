package recorder

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentchat/internal/flow"
	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
)

const (
	shortest   = 3      // a shorter value is the same as another only under a like key
	maxSources = 10_000 // of one result
)

var (
	identifierPattern = textutil.Pattern(`^[\pL_][\pL\p{Nd}_]*$`)
	timePattern       = textutil.Pattern(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d`)
	codePattern       = textutil.Pattern(`\[[A-Z]+_\d+\]|[A-Za-z0-9][\w.@-]{2,}[A-Za-z0-9]`)
	lastWordPattern   = textutil.Pattern(`(?:[A-Z]?[a-z]+|[A-Z]+)$`)
	leadPattern       = textutil.Pattern(`(?:\pL{1,20}[^\pL\pN]{0,4}|\n)$`)
)

// A source is a value in a result, and the expression that gets it.
type source struct {
	path, key string
	value     gjson.Result
	step      string
	since     int
}

// walk visits v and all under it, until visit returns false.
func walk(path, key string, v gjson.Result, visit func(source) bool) bool {
	more := visit(source{path: path, key: key, value: v})
	if more && v.Type == gjson.JSON {
		v.ForEach(func(name, child gjson.Result) bool {
			switch {
			case v.IsArray():
				more = walk(path+"["+name.String()+"]", key, child, visit)
			case identifierPattern().MatchString(name.Str):
				more = walk(path+"."+name.Str, name.Str, child, visit)
			default:
				more = walk(path+"["+strconv.Quote(name.Str)+"]", name.Str, child, visit)
			}
			return more
		})
	}
	return more
}

// learn takes in a result, apart from what it only repeats of the call's arguments.
func (r *recorder) learn(id string, m Entry) {
	echoes := map[string]bool{}
	room := maxSources
	walk("", "", gjson.ParseBytes(m.Args), func(s source) bool {
		echoes[canonical(s.value)] = true
		return true
	})
	walk("steps."+id, "", gjson.ParseBytes(flow.DataOf(m.Result)), func(s source) bool {
		if value := canonical(s.value); !echoes[value] && !r.isSecret(s.path) {
			s.step = id
			s.since = r.now
			r.known[value] = append(r.known[value], len(r.sources))
			r.sources = append(r.sources, s)
		}
		room--
		return room > 0
	})
}

func canonical(v gjson.Result) string {
	if v.Type == gjson.String {
		return `"` + v.Str
	}
	return string(rawjson.Compact(v.Raw))
}

func lastWord(key string) string { return strings.ToLower(lastWordPattern().FindString(key)) }

// origin returns the expression for where all of v came from, or "". Whoever had it first is its origin:
// the user, or a result. A secret that no result had is an input.
func (r *recorder) origin(key string, v gjson.Result) string {
	text := rawjson.Text(v)
	var spoken *variable
	if v.Type == gjson.String || v.Type == gjson.Number {
		spoken = r.said(key, v)
	} else if v.Type != gjson.JSON || len(text) <= len("{}") {
		return ""
	}
	from := r.source(key, v)
	if from == nil && v.Type != gjson.JSON && isCode(text) {
		from = r.buried(text, v.Type == gjson.Number)
	}
	switch {
	case from != nil && (spoken == nil || from.since < spoken.since):
		r.used[from.step] = true
		return from.path
	case spoken != nil:
		return r.use(spoken)
	}
	if i := slices.IndexFunc(r.secrets, func(s *variable) bool { return s.value == text && s.typ == rawjson.TypeOf(v) }); i >= 0 {
		return r.use(r.secrets[i])
	}
	return ""
}

// source returns the latest result that holds v, and prefers one that has it under a like key.
func (r *recorder) source(key string, v gjson.Result) (best *source) {
	text := rawjson.Text(v)
	rank := 0
	for _, i := range r.known[canonical(v)] {
		s := &r.sources[i]
		fit := 0
		switch {
		case s.key == key:
			fit = 3
		case lastWord(s.key) != "" && lastWord(s.key) == lastWord(key):
			fit = 2
		case len(text) >= shortest && (v.Type != gjson.Number || !isRound(text)):
			fit = 1
		}
		if fit > rank || fit == rank && best != nil && s.since > best.since {
			best = s
			rank = fit
		}
	}
	return best
}

// isRound tells a number such as a limit of 100, which a model makes up, from an id.
func isRound(number string) bool { return len(strings.TrimRight(number, "0")) <= 1 }

// isCode reports whether text looks like an id, a file's name or an address, and not like a word.
func isCode(text string) bool {
	return len(text) > shortest && !isRound(text) && !strings.ContainsAny(text, " \n") && strings.ContainsAny(text, "0123456789.@/_")
}

// buried returns the way to capture text from the prose of a result, by the word before it.
func (r *recorder) buried(text string, number bool) *source {
	for _, s := range slices.Backward(r.sources) {
		at := indexWord(s.value.Str, text, 0)
		if at < 0 || strings.Contains(string(r.entries[s.since].Args), text) {
			continue
		}
		lead := "^"
		if at > 0 {
			lead = regexp.QuoteMeta(leadPattern().FindString(s.value.Str[max(0, at-100):at]))
		}
		for _, shape := range []string{`[\w-]+`, `[\w./@-]*\w`, `\S+`} {
			search := strings.ReplaceAll(lead, "\n", `\n`) + "(" + shape + ")"
			if got, _ := flow.Capture(s.value.Str, search); got != text || r.isSecret(lead) || strings.Contains(search, "`") {
				continue
			}
			s.path = "capture(" + s.path + ", `" + search + "`)"
			if number {
				s.path = "fromJSON(" + s.path + ")"
			}
			return &s
		}
	}
	return nil
}

// indexWord returns where word is in text, from the offset on, other than as part of a longer word or code; or -1.
// Chinese has no spaces, so only ASCII joins.
func indexWord(text, word string, from int) int {
	isWord := func(i int) bool { return isAlnum(text, i) || 0 <= i && i < len(text) && text[i] == '_' }
	joined := func(edge, step int) bool {
		return isWord(edge) && (isWord(edge+step) || isWord(edge+2*step) && (text[edge+step] == '-' || text[edge+step] == '.' && text[edge+2*step] <= '9'))
	}
	for word != "" {
		found := strings.Index(text[from:], word)
		if found < 0 {
			break
		} else if at := from + found; !joined(at, -1) && !joined(at+len(word)-1, 1) {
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
		if joined := isAlnum(text, at-1) && isAlnum(text, at) || isAlnum(text, end-1) && isAlnum(text, end); !joined {
			return at
		}
	}
	return -1
}

func isAlnum(text string, i int) bool {
	return 0 <= i && i < len(text) && ('0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z')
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
	for _, secret := range r.secrets {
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
// Inside other text a plain short word is too likely to be chance.
func (r *recorder) candidates(key, text string) (values []gjson.Result) {
	const telling, longestPath = 6, 300
	for _, s := range r.spoken {
		if s.since < r.now && len(s.value) >= shortest {
			values = append(values, gjson.ParseBytes(s.fallback))
		}
	}
	for _, s := range r.sources {
		if word := s.value.String(); s.value.Type == gjson.Number && isCode(s.value.Raw) || s.value.Type == gjson.String && (isCode(word) || len(word) >= telling) {
			values = append(values, s.value)
		}
	}
	codes := codePattern().FindAllString(text, 200)
	for i, c := range text { // a path may start with a folder that was named
		if (c == '/' || c == '\\') && len(text) <= longestPath {
			codes = append(codes, text[:i])
		}
	}
	for _, code := range codes {
		if v := gjson.ParseBytes(rawjson.Encode(code)); isCode(code) && (r.said(key, v) != nil || r.buried(code, false) != nil) {
			values = append(values, v)
		}
	}
	slices.SortStableFunc(values, func(a, b gjson.Result) int { return len(b.String()) - len(a.String()) })
	return values
}

package recorder

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/front/flow"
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

// A search is how far the sources have been looked through for something, so that none is looked at twice.
type search struct {
	seen int
	best *source
	rank int
}

type sourceQuery struct{ key, value string }

type proseQuery struct {
	text   string
	number bool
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

// addResult takes in a result, apart from what it only repeats of the call's arguments.
func (r *recorder) addResult(id string, entry Entry) {
	echoes := map[string]bool{}
	room := maxSources
	walk("", "", gjson.ParseBytes(entry.Args), func(s source) bool {
		echoes[canonical(s.value)] = true
		return true
	})
	walk("steps."+id, "", gjson.ParseBytes(flow.DataOf(entry.Result)), func(s source) bool {
		value := canonical(s.value)
		if !echoes[value] && !r.isSecret(s.path) {
			s.step = id
			s.since = r.now
			r.known[value] = append(r.known[value], len(r.sources))
			r.sourceTexts.add(s.value.Str, len(r.sources))
			if isDistinctive(s.value) {
				r.sourceValues.add(rawjson.Text(s.value), len(r.sources))
			}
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
	var fromUser *variable
	if v.Type == gjson.String || v.Type == gjson.Number {
		fromUser = r.userValue(key, v)
	} else if v.Type != gjson.JSON || len(text) <= len("{}") {
		return ""
	}
	from := r.source(key, v)
	if from == nil && v.Type != gjson.JSON && isCode(text) {
		from = r.inProse(text, v.Type == gjson.Number)
	}
	switch {
	case from != nil && (fromUser == nil || from.since < fromUser.since):
		r.used[from.step] = true
		return from.path
	case fromUser != nil:
		return r.use(fromUser)
	}
	if secret := r.secret(text, rawjson.TypeOf(v)); secret != nil {
		return r.use(secret)
	}
	return ""
}

// source returns the latest result that holds v, and prefers one that has it under a like key.
func (r *recorder) source(key string, v gjson.Result) *source {
	text := rawjson.Text(v)
	query := sourceQuery{key, canonical(v)}
	found := r.sourceSearches[query]
	holders := r.known[query.value]
	for _, i := range holders[found.seen:] {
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
		if fit > found.rank || fit == found.rank && found.best != nil && s.since > found.best.since {
			found.best = s
			found.rank = fit
		}
	}
	found.seen = len(holders)
	r.sourceSearches[query] = found
	return found.best
}

// isRound tells a number such as a limit of 100, which a model makes up, from an id.
func isRound(number string) bool { return len(strings.TrimRight(number, "0")) <= 1 }

// isCode reports whether text looks like an id, a file's name or an address, and not like a word.
func isCode(text string) bool {
	isOneWord := len(text) > shortest && !strings.ContainsAny(text, " \n")
	return isOneWord && !isRound(text) && strings.ContainsAny(text, "0123456789.@/_")
}

// isDistinctive reports whether v is unlikely to be inside other text by chance, as a plain short word is.
func isDistinctive(v gjson.Result) bool {
	const long = 6
	isNumericID := v.Type == gjson.Number && isCode(v.Raw)
	return isNumericID || isCode(v.Str) || len(v.Str) >= long
}

// inProse returns the way to capture text from the prose of the latest result that allows it.
func (r *recorder) inProse(text string, number bool) *source {
	query := proseQuery{text, number}
	found := r.proseSearches[query]
	for _, i := range slices.Backward(r.sourceTexts.mayHold(text)) {
		if i < found.seen {
			break
		}
		if s := r.capture(r.sources[i], text, number); s != nil {
			found.best = s
			break
		}
	}
	found.seen = len(r.sources)
	r.proseSearches[query] = found
	return found.best
}

// capture returns the way to take text from s by the word before it, or nil.
func (r *recorder) capture(s source, text string, number bool) *source {
	at := indexWord(s.value.Str, text, 0)
	if at < 0 || strings.Contains(string(r.entries[s.since].Args), text) {
		return nil
	}
	lead := "^"
	if at > 0 {
		lead = regexp.QuoteMeta(leadPattern().FindString(s.value.Str[max(0, at-100):at]))
	}
	for _, shape := range []string{`[\w-]+`, `[\w./@-]*\w`, `\S+`} {
		pattern := strings.ReplaceAll(lead, "\n", `\n`) + "(" + shape + ")"
		got, _ := flow.Capture(s.value.Str, pattern)
		if got != text || r.isSecret(lead) || strings.Contains(pattern, "`") {
			continue
		}
		s.path = "capture(" + s.path + ", `" + pattern + "`)"
		if number {
			s.path = "fromJSON(" + s.path + ")"
		}
		return &s
	}
	return nil
}

package recorder

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/front/flow"
)

// expectations returns the expect of a call: its result's first values must come again.
// What differs from run to run, or is secret, must only be there.
func (r *recorder) expectations(entry Entry) []*rawjson.Node {
	const most = 12
	var found []source
	walk("result", "", gjson.ParseBytes(flow.DataOf(entry.Result)), func(s source) bool {
		hasMembers := s.value.IsObject() && s.value.Raw != "{}"
		if !hasMembers && !r.isSecret(s.path) {
			found = append(found, s)
		}
		return len(found) < most
	})
	if len(found) == 0 {
		return nil
	}
	expect := listNode("expect")
	for _, s := range found {
		// An id that the call did not send is likely to be new in each run.
		wasSent := strings.Contains(string(entry.Args), rawjson.Text(s.value))
		newID := len(found) > 1 && lastWord(s.key) == "id" && !wasSent
		expect.Add(textNode("", r.condition(s, newID)))
	}
	return []*rawjson.Node{expect}
}

// condition returns the expression that checks one value of a result.
func (r *recorder) condition(s source, newID bool) string {
	const longest = 200
	text := rawjson.Text(s.value)
	firstLine, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	_, overflow := strconv.Atoi(text)
	isSecret := r.isSecret(text) || redact.IsSecretField(s.key)
	switch {
	case s.value.Type == gjson.JSON:
		return "len(" + s.path + ") == " + strconv.Itoa(int(s.value.Get("#").Int()))
	case s.value.Type == gjson.Null:
		return s.path + " == nil"
	case isSecret, timePattern().MatchString(text), newID, len(firstLine) > longest:
		return s.path + " != nil"
	case len(text) > longest:
		return s.path + " contains " + r.concatenation(s.key, firstLine)
	case s.value.Type == gjson.String:
		return s.path + " == " + r.concatenation(s.key, text)
	case rawjson.TypeOf(s.value) == "integer" && overflow != nil: // too large for a literal
		return s.path + ` == fromJSON("` + text + `")`
	}
	return s.path + " == " + s.value.Raw
}

// concatenation returns an expression for text that follows the inputs and the earlier results in it.
func (r *recorder) concatenation(key, text string) string {
	var terms []string
	for _, piece := range r.pieces(key, text) {
		if piece.text != "" {
			terms = append(terms, strconv.Quote(piece.text))
		}
		switch {
		case piece.from == "":
		case piece.isText:
			terms = append(terms, piece.from)
		default:
			terms = append(terms, "string("+piece.from+")")
		}
	}
	return cmp.Or(strings.Join(terms, " + "), `""`)
}

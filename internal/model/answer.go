package model

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/textutil"
)

const (
	hex           = `[[:xdigit:]]`
	highSurrogate = `\\u[dD][89abAB]` + hex + `{2}`
	otherUnit     = `\\u(?:[dD][0-7c-fC-F]|[0-9a-ce-fA-CE-F]` + hex + `)` + hex + `{2}`
	lowSurrogate  = `\\u[dD][c-fC-F]` + hex + `{2}`
	wholeEscape   = `\\["\\/bfnrt]|` + otherUnit + `|` + highSurrogate + lowSurrogate
)

var (
	// A string's content up to its end, or to an escape that is wrong or has not all arrived.
	wholeCharacters  = textutil.Pattern(`^(?:[^"\\]|` + wholeEscape + `)*`)
	unfinishedEscape = textutil.Pattern(`^(?:` + highSurrogate + `)?(?:\\(?:u` + hex + `{0,3})?)?$`)
	loneSurrogate    = textutil.Pattern(`^` + highSurrogate)
	controlCharacter = textutil.Pattern(`[\x00-\x1f]`) // some grammars let these in
)

// An answerReader shows the text of a constrained answer, which is a JSON string, as it streams.
type answerReader struct {
	show      func(string)
	opening   string          // the reply up to the string's content
	escape    string          // one that has not all arrived
	tail      strings.Builder // from the closing quote on
	badEscape bool
}

func (r *answerReader) write(text string) {
	text = r.escape + text
	r.escape = ""
	for text != "" && r.tail.Len() == 0 {
		whole := wholeCharacters().FindString(text)
		switch {
		case whole != "":
			escape := func(control string) string { return fmt.Sprintf(`\u%04x`, control[0]) }
			r.show(gjson.Parse(`"` + controlCharacter().ReplaceAllStringFunc(whole, escape) + `"`).Str)
			text = text[len(whole):]
		case text[0] == '"':
			r.tail.WriteByte('"')
			text = text[1:]
		case unfinishedEscape().MatchString(text):
			r.escape = text
			return
		case loneSurrogate().MatchString(text):
			r.show("\ufffd")
			text = text[len(`\ud83d`):]
		default:
			r.badEscape = true
			r.show(`\`)
			text = text[1:]
		}
	}
	r.tail.WriteString(text)
}

// isWhole reports whether what was shown is all of the answer, and surely what the model meant.
func (r *answerReader) isWhole() bool {
	tail := r.tail.String()
	onlyBraces := strings.TrimRight(tail, "} \t\r\n") == `"`
	return !r.badEscape && (onlyBraces || len(parseWritten(r.opening+tail)) == 1)
}

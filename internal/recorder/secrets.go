package recorder

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentchat/internal/flow"
	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"

	"github.com/tidwall/gjson"
)

var (
	secretKeyPattern = textutil.Pattern(`(?i)(?:password|passwd|passphrase|secret|token|authorization|cookie|credentials?|(?:api|access|private|secret)[_-]?key|密码|密钥)$|^(?:pwd|pass|pin|auth)$`)
	// The last group that matches is the secret.
	secretTextPattern = textutil.Pattern(`(?i)(?:password|passwd|passphrase|secret|token|api[ _-]?key|密码|密钥)["']?\s*(?:is\s|[:=：是为])\s*["']?([!#-&(-+\--:<-~]{3,}[^\s"',;.\x{80}-\x{10ffff}])|` +
		`\bBearer\s+([\w.~+/=-]{8,})|://[^\s/:@]+:([^\s/@]+)@`)
	maskPattern  = textutil.Pattern(`\[(?:API_KEY|(?:EMAIL|PHONE|CARD|ID|TOKEN)_\d+)\]`)
	tokenPattern = textutil.Pattern(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+(?:-----END [A-Z ]*PRIVATE KEY-----)?|[\w.-]{15,}\w`)
)

func isSecretKey(key string) bool { return secretKeyPattern().MatchString(key) }

// findSecrets gathers, from the whole chat, the values that must not be written. A mask's placeholder
// counts as one, since it means nothing in another run.
func (r *recorder) findSecrets() {
	add := func(key, value, typ string) {
		if value != "" && !slices.ContainsFunc(r.secrets, func(s *variable) bool { return s.value == value && s.typ == typ }) {
			r.secrets = append(r.secrets, &variable{key: key, value: value, typ: typ})
		}
	}
	inText := func(text string) {
		for _, match := range secretTextPattern().FindAllStringSubmatch(text, -1) {
			add("secret", cmp.Or(match[1:]...), "string")
		}
		for _, mask := range maskPattern().FindAllString(text, -1) {
			add(strings.ToLower(mask), mask, "string")
		}
		if r.options.HoldsToken(text) {
			for _, word := range slices.DeleteFunc(tokenPattern().FindAllString(text, -1), func(word string) bool { return !r.options.HoldsToken(word) }) {
				add("token", word, "string")
			}
		}
	}
	for _, byKey := range []bool{true, false} { // a key gives the better name
		for _, m := range r.entries {
			for _, raw := range []json.RawMessage{m.Args, flow.DataOf(m.Result)} {
				each("", gjson.ParseBytes(raw), func(key string, v gjson.Result) {
					if !byKey {
						inText(v.Str)
					} else if isSecretKey(key) && (v.Type == gjson.String || v.Type == gjson.Number) {
						add(key, rawjson.Text(v), rawjson.TypeOf(v))
					}
				})
			}
			if !byKey {
				inText(m.Words)
			}
		}
	}
	slices.SortStableFunc(r.secrets, func(a, b *variable) int { return len(b.value) - len(a.value) })
}

// isSecret reports whether text holds a secret.
func (r *recorder) isSecret(text string) bool {
	return r.options.HoldsToken(text) || slices.ContainsFunc(r.secrets, func(s *variable) bool { return indexSecret(text, s.value, 0) >= 0 })
}

// indexSecret is indexWord, except that a long secret is found even inside a word.
func indexSecret(text, secret string, from int) int {
	const long = 6
	if len(secret) < long {
		return indexWord(text, secret, from)
	} else if at := strings.Index(text[from:], secret); at >= 0 {
		return from + at
	}
	return -1
}

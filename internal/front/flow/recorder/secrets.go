package recorder

import (
	"cmp"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/front/flow"

	"github.com/tidwall/gjson"
)

var (
	// The last group that matches is the secret.
	secretTextPattern = textutil.Pattern(`(?i)(?:password|passwd|passphrase|secret|token|api[ _-]?key|密码|密钥)` +
		`["']?\s*(?:is\s|[:=：是为])\s*["']?([!#-&(-+\--:<-~]{3,}[^\s"',;.\x{80}-\x{10ffff}])|` +
		`\bBearer\s+([\w.~+/=-]{8,})|://[^\s/:@]+:([^\s/@]+)@`)
	maskPattern  = textutil.Pattern(`\[(?:API_KEY|(?:EMAIL|PHONE|CARD|ID|TOKEN)_\d+)\]`)
	tokenPattern = textutil.Pattern(`-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+` +
		`(?:-----END [A-Z ]*PRIVATE KEY-----)?|[\w.-]{15,}\w`)
)

// findSecrets gathers, from the whole chat, the values that must not be written. A mask's placeholder
// counts as one, since it means nothing in another run.
func (r *recorder) findSecrets() {
	add := func(key, value, typ string) {
		if value != "" && r.secret(value, typ) == nil {
			secret := &variable{key: key, value: value, typ: typ}
			r.secrets = append(r.secrets, secret)
			r.secretsByValue[value] = append(r.secretsByValue[value], secret)
		}
	}
	inText := func(text string) {
		for _, match := range secretTextPattern().FindAllStringSubmatch(text, -1) {
			add("secret", cmp.Or(match[1:]...), "string")
		}
		for _, mask := range maskPattern().FindAllString(text, -1) {
			add(strings.ToLower(mask), mask, "string")
		}
		if !r.options.HoldsToken(text) {
			return
		}
		for _, word := range tokenPattern().FindAllString(text, -1) {
			if r.options.HoldsToken(word) {
				add("token", word, "string")
			}
		}
	}
	// Keys come first, since a key gives the better name.
	for _, entry := range r.entries {
		entry.eachScalar(func(key string, v gjson.Result) {
			if redact.IsSecretField(key) && (v.Type == gjson.String || v.Type == gjson.Number) {
				add(key, rawjson.Text(v), rawjson.TypeOf(v))
			}
		})
	}
	for _, entry := range r.entries {
		entry.eachScalar(func(_ string, v gjson.Result) { inText(v.Str) })
		inText(entry.Words)
	}
	slices.SortStableFunc(r.secrets, func(a, b *variable) int { return len(b.value) - len(a.value) })
	for i, secret := range r.secrets {
		r.secretValues.add(secret.value, i)
	}
}

func (r *recorder) secret(value, typ string) *variable {
	for _, s := range r.secretsByValue[value] {
		if s.typ == typ {
			return s
		}
	}
	return nil
}

// isSecret reports whether text holds a secret.
func (r *recorder) isSecret(text string) bool {
	isInText := func(i int) bool { return indexSecret(text, r.secrets[i].value, 0) >= 0 }
	return r.options.HoldsToken(text) || slices.ContainsFunc(r.secretValues.inside(text), isInText)
}

// indexSecret is indexWord, except that a long secret is found even inside a word.
func indexSecret(text, secret string, from int) int {
	const long = 6
	if len(secret) < long {
		return indexWord(text, secret, from)
	}
	if at := strings.Index(text[from:], secret); at >= 0 {
		return from + at
	}
	return -1
}

// eachScalar visits the scalars of a call's arguments and of its result.
func (entry Entry) eachScalar(visit func(key string, v gjson.Result)) {
	eachScalar("", gjson.ParseBytes(entry.Args), visit)
	eachScalar("", gjson.ParseBytes(flow.DataOf(entry.Result)), visit)
}

package redact

import (
	"net/url"
	"strings"
	"unicode"
)

const shortestURLToken = 16

// URLSecrets returns the parts of a URL that may be credentials, as written and decoded. Some are ordinary names,
// so they are for hiding in messages, not in data. It does not parse, since errors quote broken URLs too.
func URLSecrets(address string) (secrets []string) {
	add := func(part string) {
		secrets = append(secrets, part)
		if decoded, err := url.PathUnescape(part); err == nil {
			secrets = append(secrets, decoded, url.PathEscape(decoded), url.QueryEscape(decoded))
		}
	}
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	authority, rest, _ := strings.Cut(strings.Replace(address, "?", "/?", 1), "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, hasPassword := strings.Cut(authority[:at], ":")
		if hasPassword {
			add(password)
		}
		if password == "" || isURLToken(user) {
			add(user)
		}
	}
	before := ""
	for _, part := range strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune("/?&#;", r) }) {
		name, value, isPair := strings.Cut(part, "=")
		isSignature := strings.EqualFold(name, "sig") || strings.EqualFold(name, "code")
		switch {
		case isPair && strings.Trim(value, "=") != "" && !isURLToken(name):
			if MayNameSecret(name) || isSignature || isURLToken(value) {
				add(value)
			}
		case isURLToken(part), IsSecretField(before) && len(part) >= shortestKey:
			add(part)
		}
		before = part
	}
	return secrets
}

// isURLToken tells a random string from the lower-case words that paths are made of.
func isURLToken(part string) bool {
	isRandom := func(r rune) bool { return unicode.IsDigit(r) || unicode.IsUpper(r) }
	return len(part) >= shortestURLToken && strings.ContainsFunc(part, isRandom)
}

// URL returns address with its credentials replaced.
func URL(address string) string {
	var r Redactor
	r.Add(LogMark, URLSecrets(address)...)
	return r.Text(address)
}

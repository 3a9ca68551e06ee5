package serverspec

import (
	"net/url"
	"slices"
	"strings"

	"agentchat/internal/redact"
)

// IsSecretWord reports whether a command's word holds a secret, going by its form and by the word before it.
// A setting is given as NAME=value.
func IsSecretWord(before, word string) bool {
	if announcesSecret(before) && !strings.HasPrefix(word, "-") {
		return true
	}
	if before == "-c" || strings.EqualFold(before, "/c") { // a whole command line, for a shell
		return anySecretWord(strings.Fields(word))
	}
	address, err := url.Parse(word)
	if err == nil && address.Host != "" {
		return isSecretURL(address)
	}
	name, value, isSetting := strings.Cut(word, "=")
	isSetting = isSetting && !strings.Contains(name, " ")
	isVersion := strings.HasPrefix(value, "=") // as in package==1.2
	if isSetting && !isVersion && (looksLikeToken(value) || IsSecretWord("", value)) {
		return true
	}
	return withoutSecret(word) != word
}

func anySecretWord(words []string) bool {
	before := ""
	for _, word := range words {
		if IsSecretWord(before, word) {
			return true
		}
		before = word
	}
	return false
}

// PathTokens returns the parts of the URL's path that look like a key, both decoded and escaped.
// They may be ordinary names too, so they are not among Secrets.
func (s Spec) PathTokens() (tokens []string) {
	address, err := url.Parse(s.URL)
	if err != nil {
		return nil
	}
	for _, path := range []string{address.Path, address.EscapedPath()} {
		for part := range strings.SplitSeq(path, "/") {
			if looksLikeToken(part) {
				tokens = append(tokens, part)
			}
		}
	}
	return tokens
}

// isSecretURL looks at the path too, where hosted servers often put the key.
func isSecretURL(address *url.URL) bool {
	for name, values := range address.Query() {
		isSignature := strings.EqualFold(name, "sig") || strings.EqualFold(name, "code")
		if redact.MayNameSecret(name) || isSignature || slices.ContainsFunc(values, looksLikeToken) {
			return true
		}
	}
	return address.User != nil || slices.ContainsFunc(strings.Split(address.Path, "/"), looksLikeToken)
}

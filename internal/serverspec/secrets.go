package serverspec

import (
	"net/url"
	"strings"
)

// IsSecretWord reports whether a command's word holds a secret, going by its form and by the word before it.
// A setting is given as NAME=value.
func IsSecretWord(before, word string) bool {
	if announcesSecret(before) && !strings.HasPrefix(word, "-") {
		return true
	}
	address, err := url.Parse(word)
	if err != nil || address.Host == "" {
		return withoutSecret(word) != word
	}
	for name := range address.Query() {
		if namesSecret(name) || strings.EqualFold(name, "sig") || strings.EqualFold(name, "code") {
			return true
		}
	}
	return address.User != nil
}

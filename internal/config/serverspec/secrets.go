package serverspec

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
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

// URLSecrets returns what looks like a credential in the server's URL, or in a URL that its command is given.
// These may be ordinary names too, so they are not among Secrets.
func (s Spec) URLSecrets() []string {
	secrets := slices.Clone(s.Expanded)
	for _, word := range slices.Concat([]string{s.URL}, s.Command, slices.Collect(maps.Values(s.Env))) {
		for field := range strings.FieldsSeq(word) {
			if strings.Contains(field, "://") {
				secrets = append(secrets, redact.URLSecrets(field)...)
			}
		}
	}
	return secrets
}

// Hide takes all that may be one of the server's credentials out of a message about it.
func (s Spec) Hide(message string) string { return s.redactor().Text(message) }

// HideError is Hide for an error and its hint.
func (s Spec) HideError(err error) error {
	if err == nil {
		return nil
	}
	return fault.Reworded(err, s.redactor().Text)
}

func (s Spec) redactor() *redact.Redactor {
	var r redact.Redactor
	r.Add(redact.LogMark, slices.Concat(s.Secrets(), s.URLSecrets())...)
	return &r
}

// isSecretURL looks at the path too, where hosted servers often put the key.
func isSecretURL(address *url.URL) bool {
	for name, values := range address.Query() {
		isSignature := strings.EqualFold(name, "sig") || strings.EqualFold(name, "code")
		if redact.MayNameSecret(name) || isSignature || slices.ContainsFunc(values, looksLikeToken) {
			return true
		}
	}
	return address.User != nil || len(redact.URLSecrets(address.String())) > 0
}

package process

import (
	"net/url"
	"slices"
	"strings"

	"agentchat/internal/base/redact"
)

// WithoutSecrets returns the entries of env that neither are named like a secret nor hold one:
// a value that known has, the value of a key variable, or a URL with a password.
func WithoutSecrets(env []string, known *redact.Redactor) []string {
	var keys redact.Redactor
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasSuffix(name, "API_KEY") {
			keys.AddKey(value)
		}
	}
	return slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case slices.Contains(inherited, strings.ToUpper(name)), name == "SSH_AUTH_SOCK":
			return false
		case redact.IsSecretVariable(name), hasPassword(value):
			return true
		}
		return keys.Text(known.Text(value)) != value
	})
}

func hasPassword(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	_, has := parsed.User.Password()
	return has
}

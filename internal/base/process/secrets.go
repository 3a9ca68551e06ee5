package process

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/base/redact"
)

// switches are values that set something, whatever the variable is called.
var switches = []string{"0", "1", "true", "false", "yes", "no", "on", "off", "none", "never", "always", "auto"}

// WithoutSecrets returns the entries of env that neither are named like a secret nor hold one:
// a value that known has, the value of a key variable, or a URL with a password.
func WithoutSecrets(env []string, known *redact.Redactor) []string {
	var keys redact.Redactor
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
		if strings.HasSuffix(name, "API_KEY") {
			keys.AddKey(value)
		}
	}
	holdsSecret := func(value string) bool { return hasPassword(value) || keys.Text(known.Text(value)) != value }
	kept := slices.DeleteFunc(append([]string{}, env...), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case slices.Contains(inherited, strings.ToUpper(name)), name == "SSH_AUTH_SOCK":
			return false
		case isGitSetting(name), redact.IsSecretVariable(name) && !isSetting(value):
			return true
		}
		return holdsSecret(value)
	})
	return append(kept, gitSettings(values, holdsSecret)...)
}

// isSetting reports whether value is a switch or the path of something on disk, as in SSL_KEY_FILE and GIT_ASKPASS.
func isSetting(value string) bool {
	if !filepath.IsAbs(value) {
		return slices.Contains(switches, strings.ToLower(value))
	}
	_, err := os.Stat(value)
	return err == nil
}

func isGitSetting(name string) bool {
	stem := strings.TrimRight(name, "0123456789")
	return name == "GIT_CONFIG_COUNT" || stem == "GIT_CONFIG_KEY_" || stem == "GIT_CONFIG_VALUE_"
}

// gitSettings returns git's numbered variables without the pairs that hold a secret.
// They are numbered anew, since git refuses to run if one is missing.
func gitSettings(values map[string]string, holdsSecret func(string) bool) (env []string) {
	count, err := strconv.Atoi(values["GIT_CONFIG_COUNT"])
	if err != nil {
		return nil
	}
	kept := 0
	for i := range min(count, len(values)) {
		key := values[fmt.Sprint("GIT_CONFIG_KEY_", i)]
		value := values[fmt.Sprint("GIT_CONFIG_VALUE_", i)]
		_, scope, _ := strings.Cut(key, ".") // as in url.ADDRESS.insteadOf
		name := strings.ToLower(key[strings.LastIndex(key, ".")+1:])
		header, _, _ := strings.Cut(value, ":")
		namesSecret := redact.IsSecretField(name) || name == "extraheader" && redact.MayNameSecret(header)
		isSecret := namesSecret && !isSetting(value) || hasLogin(scope) || holdsSecret(key) || holdsSecret(value)
		if key == "" || isSecret {
			continue
		}
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", kept, key))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", kept, value))
		kept++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", kept))
}

func hasPassword(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	_, has := parsed.User.Password()
	return has
}

// hasLogin also takes the name alone in a web address, which is where git users put a token.
func hasLogin(address string) bool {
	parsed, err := url.Parse(address)
	return hasPassword(address) || err == nil && parsed.User != nil && strings.HasPrefix(parsed.Scheme, "http")
}

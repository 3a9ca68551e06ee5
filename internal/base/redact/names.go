package redact

import (
	"slices"
	"strings"

	"agentchat/internal/base/textutil"
)

// The words that make a name look like a secret's. How strictly they are matched depends on what a wrong yes costs.
const (
	secretWords = "PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|AUTHORIZATION|COOKIE|CREDENTIAL"
	vagueWords  = "KEY|PASS|AUTH" // a secret in a setting, but often something else in data
	shortWords  = "_PAT|_PWD"     // only as a whole word, unlike in _PATH
)

var (
	settingWords    = strings.Split(secretWords+"|"+vagueWords, "|")
	wholeWords      = strings.Split(shortWords, "|")
	variablePattern = textutil.Pattern(`(?i)(` + secretWords + `|` + vagueWords + `|` + shortWords + `)S?\d*(_|$)`)
	fieldPattern    = textutil.Pattern(`(?i)(` + secretWords + `|credentials|(api|access|private|secret)[_-]?key|` +
		`密码|密钥)$|^(pwd|pass|pin|auth)$`)
)

// MayNameSecret reports whether a variable, flag or parameter of that name is likely to hold a secret.
// It errs towards yes, for callers that only hide the value.
func MayNameSecret(name string) bool {
	name = strings.ToUpper(name) + "_"
	hasPart := func(word string) bool { return strings.Contains(name, word) }
	hasWord := func(word string) bool { return strings.Contains(name, word+"_") }
	return slices.ContainsFunc(settingWords, hasPart) || slices.ContainsFunc(wholeWords, hasWord)
}

// IsSecretVariable is for callers that remove the variable. It goes by the ends of words,
// so that GIT_AUTHOR_NAME and KEYBOARD are not secrets.
func IsSecretVariable(name string) bool { return variablePattern().MatchString(name) }

// IsSecretField is for the keys of a tool's data, where "key", "author" and "max_tokens" are no secrets.
func IsSecretField(key string) bool { return fieldPattern().MatchString(key) }

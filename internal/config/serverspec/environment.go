package serverspec

import (
	"maps"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
)

// minTokenLength is the length from which a word of letters and digits is taken for a secret, whatever its name.
const minTokenLength = 20

// Environment tells apart entries that have the same ID. It is the variables that the entry sets, without the values
// that look secret, so a new token leaves it as it was. It is "" if the entry sets none.
func (s Spec) Environment() string {
	if s.URL != "" || len(s.Env) == 0 {
		return ""
	}
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		setting := name
		if !looksLikeToken(s.Env[name]) {
			setting = withoutSecret(name + "=" + s.Env[name])
		}
		settings = append(settings, strings.TrimSuffix(setting, "=…"))
	}
	return string(rawjson.Encode(settings))
}

func looksLikeToken(value string) bool {
	isPathOrText := strings.ContainsAny(value, `/\ `)
	return len(value) >= minTokenLength && !isPathOrText && strings.ContainsAny(value, "0123456789")
}

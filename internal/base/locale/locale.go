// Package locale gives the words that a person reads in that person's language: English or Simplified Chinese.
// The English text is the key. What a script, a log, a model or a server reads must not pass through here.
package locale

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
)

// translations returns nil for English, which is the language until Follow is called.
var translations = func() map[string]string { return nil }

// Follow takes the language from the environment when a word is first needed. Call it before any goroutine starts.
func Follow(getenv func(string) string) {
	translations = sync.OnceValue(func() map[string]string {
		if !isChinese(chosen(getenv, systemLanguage)) {
			return nil
		}
		catalogue, _ := Catalogue() // a test keeps the files free of faults
		return catalogue
	})
}

func chosen(getenv func(string) string, system func() string) string {
	name := cmp.Or(getenv("LC_ALL"), getenv("LC_MESSAGES"), getenv("LANG"))
	if name == "" {
		return system()
	}
	return name
}

// isChinese knows names such as zh, zh_CN.UTF-8 and zh-Hans-CN.
func isChinese(name string) bool {
	rest, found := strings.CutPrefix(strings.ToLower(name), "zh")
	return found && (rest == "" || strings.IndexAny(rest, "_-.@") == 0)
}

// T returns the translation of english, or english itself if there is none.
func T(english string) string { return cmp.Or(translations()[english], english) }

// Sprintf formats with the translation of format.
func Sprintf(format string, args ...any) string { return fmt.Sprintf(T(format), args...) }

package textutil

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression that compiles when first used, so that start-up does not pay for it.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

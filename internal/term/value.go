package term

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"agentchat/internal/base/textutil"
)

// OnlyValue keeps the model's replies off stdout, even on a terminal. The turn's result, which is JSON, goes there.
func (s *Screen) OnlyValue() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = false
	s.onlyValue = true
}

// safeJSON escapes what a terminal would act on. Unlike textutil.Safe, it keeps the value of compact JSON the same.
func safeJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r <= '~' || textutil.Safe(string(r)) == string(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

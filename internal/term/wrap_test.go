package term

import (
	"slices"
	"strings"
	"testing"
)

const family = "👨\u200d👩\u200d👧"

func TestJoinedCharactersCountAsOne(t *testing.T) {
	for text, want := range map[string]int{
		family: 2, "👍🏽": 2, "🇨🇳": 2, "❤\ufe0f": 2, "e\u0301": 1, "汉，": 4, "\x1b[1ma\x1b[22m": 1,
	} {
		if got := columns(text); got != want {
			t.Errorf("%q takes %d columns, want %d", text, got, want)
		}
	}
}

func TestAnswersNoticesAndTablesBreakAtTheSamePlaces(t *testing.T) {
	for text, want := range map[string][]string{
		"the heron stands in the river": {"the heron stands in", "the river"},
		"苍鹭站在浅浅的河水里，一动不动":               {"苍鹭站在浅浅的河水", "里，一动不动"},
		"苍鹭站在浅浅的河水「一动不动」":               {"苍鹭站在浅浅的河水", "「一动不动」"},
		strings.Repeat(family, 11):      {strings.Repeat(family, 10), family},
	} {
		for kind, got := range map[string][]string{
			"table":  Wrap(text, 20),
			"answer": strings.Split(wrapped(text), "\n"),
			"notice": strings.Split(wrapNotice(text, 21), "\n"+noticeIndent),
		} {
			if !slices.Equal(got, want) {
				t.Errorf("%s: got %q, want %q", kind, got, want)
			}
		}
	}
}

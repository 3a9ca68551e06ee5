package guard

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// FuzzShortcuts holds each quick way through a text to the plain one.
func FuzzShortcuts(f *testing.F) {
	parts := strings.Split("ann@example.com|4111 1111 1111 1111|+1 (415) 555-0132|13812345678|078-05-1120|"+
		"11010519491231002X|6212345678901234567|sk-abcdefghijklmnopqrstuv|AKIAABCDEFGHIJKLMNOP|"+
		"eyJabcdefghi.eyJabcdefghi.x|hf_abcdefghijklmnopqrstuvwxyzabcdef|-----BEGIN PRIVATE KEY-----\nabcdefghijklmnopq|"+
		" | |\n|\t|*|`|.|-|_|@|x|A|7|é|好|\xff|\x00|--token |key|=|:|\"|'|New |ignore |忽略", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		for range 12 {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		f.Add(text.String())
	}
	f.Add("+1000") // has the shape of a phone number, and too few digits
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range detectors {
			isRefused := func(span []int) bool { return !d.accepts(text, span[0], span[1]) }
			got := slices.DeleteFunc(d.matches(text, d.alphabet.stretches(text)), isRefused)
			want := slices.DeleteFunc(d.pattern().FindAllStringIndex(text, -1), isRefused)
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s in %q: got %v, want %v", d.kind, text, got, want)
			}
		}
		ascii := strings.Map(func(r rune) rune { return r & unicode.MaxASCII }, text)
		want := strings.Join(strings.Fields(strings.NewReplacer("*", "", "`", "").Replace(strings.ToLower(ascii))), " ")
		if got, _ := fold(ascii); got != want {
			t.Errorf("%q folds to %q, want %q", ascii, got, want)
		}
	})
}

func TestEveryPhraseIsLongEnoughToBeFound(t *testing.T) {
	for _, p := range injectionPhrases {
		for _, first := range p.first {
			if len(first) < shortestFirst {
				t.Errorf("%q is too short", first)
			}
		}
	}
}

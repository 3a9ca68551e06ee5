package recorder

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTheIndexesMissNothingThatAScanFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		alphabet := rapid.RuneFrom([]rune("ab1 -._文字"))
		texts := rapid.SliceOf(rapid.StringOfN(alphabet, 1, 6, -1)).Draw(t, "texts")
		query := rapid.StringOfN(alphabet, 1, 6, -1).Draw(t, "query")
		var values dictionary
		holders := concordance{}
		var inside []int
		for i, text := range texts {
			values.add(text, i)
			holders.add(text, i)
			if strings.Contains(query, text) && slices.Index(texts, text) == i {
				inside = append(inside, i)
			}
		}
		if got := values.inside(query); !slices.Equal(got, inside) {
			t.Fatalf("inside: got %v, want %v", got, inside)
		}
		for i, text := range texts {
			if indexWord(text, query, 0) >= 0 && !slices.Contains(holders.mayHold(query), i) {
				t.Fatalf("%q is missed", text)
			}
		}
	})
}

// BenchmarkRecord should take ten times as long for ten times the calls.
func BenchmarkRecord(b *testing.B) {
	for _, count := range []int{500, 5000} {
		var entries []Entry
		for i := range count {
			args := fmt.Sprintf(`{"id":"item-%05d","state":"open","file":"a/b.txt","note":"after item-%05d for user%d"}`, i, i-1, i)
			result := fmt.Sprintf(`{"next":"item-%05d","state":"open","text":"wrote a/b.txt as r%d.1","token":"secret-%05d"}`, i+1, i, i)
			entries = append(entries, Entry{Words: fmt.Sprintf("now for user%d", i)}, called("get", args, result))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				recorded(b, true, entries...)
			}
		})
	}
}

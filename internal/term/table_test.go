package term

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestOutsideTextStaysInItsCell(t *testing.T) {
	var out strings.Builder
	newScreen(&out, io.Discard, Options{}).Table([][]string{{"a\x1b", "b\nforged"}, {"中文", "c"}})
	if want := "a\\u001b  b forged\n中文     c\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestATableFitsAnyWidthAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.SampledFrom([]string{"a", " ", "文，", "😀", "\x1b[1mbold text\x1b[22m", strings.Repeat("y", 70)})
		cell := rapid.Map(rapid.SliceOfN(word, 0, 8), func(words []string) string { return strings.Join(words, "") })
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 1, 6), 1, 8).Draw(t, "rows")
		width := rapid.IntRange(2, 100).Draw(t, "width")
		letters := func(parts []string) string {
			text := []rune(strings.ReplaceAll(colourCode.ReplaceAllString(strings.Join(parts, ""), ""), " ", ""))
			slices.Sort(text)
			return string(text)
		}
		for i, lines := range layOut(rows, "  ", width) {
			for _, line := range lines {
				if columns(line) > width || openColour(line) != "" {
					t.Fatalf("%q is too wide, or leaves its colour on", line)
				}
			}
			if letters(lines) != letters(rows[i]) {
				t.Fatalf("%q became %q", rows[i], lines)
			}
		}
	})
}

func TestOneWideCellPadsNoOtherRowAndIsNotCutInAPipe(t *testing.T) {
	wide := strings.Repeat("y", 2000)
	rows := append(slices.Repeat([][]string{{"a", "b"}}, 50), []string{wide, "z"})
	if lines := layOut(rows, "  ", 0); lines[0][0] != "a  b" || lines[50][0] != wide+"  z" {
		t.Errorf("got %q and %q", lines[0], lines[50])
	}
}

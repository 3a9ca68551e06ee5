package term

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var erasure = regexp.MustCompile(`\x1b\[(\d+)G\x1b\[K`)

// wrapped returns what a terminal of 20 columns is left showing, without colours.
func wrapped(pieces ...string) string {
	var p prose
	var out strings.Builder
	for _, piece := range pieces {
		out.WriteString(p.wrap(piece, 20))
	}
	rows := strings.Split(colourCode.ReplaceAllString(out.String(), ""), "\n")
	for i, row := range rows {
		if match := erasure.FindStringSubmatch(row); match != nil {
			column, _ := strconv.Atoi(match[1])
			row = fit(row, column-1)
		}
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.Join(rows, "\n")
}

func TestProseWrapsAtWords(t *testing.T) {
	const long = "the heron stands in the shallow river"
	for text, want := range map[string]string{
		long:                     "the heron stands in\nthe shallow river",
		"• " + long:              "• the heron stands\n  in the shallow\n  river",
		"10. " + long:            "10. the heron stands\n    in the shallow\n    river",
		"```\n" + long + "\n```": "```\n" + long + "\n```",
		"    " + long:            "    " + long,
		"苍鹭站在浅浅的河水里，一动不动":                         "苍鹭站在浅浅的河水\n里，一动不动",
		"see https://example.com/a/long/path":     "see\nhttps://example.com/a/long/path",
		"the heron \x1b[1mstands outside\x1b[22m": "the heron stands\noutside",
	} {
		if got := wrapped(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if !strings.Contains(text, "\x1b") && wrapped(strings.Split(text, "")...) != want {
			t.Errorf("in pieces, got %q, want %q", wrapped(strings.Split(text, "")...), want)
		}
	}
}

func TestProseReadsTheSameHoweverItIsCut(t *testing.T) {
	words := []string{"a ", "heron ", "shallows ", "鹭", "\n", "- "}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), "")
		whole := wrapped(text)
		if cut := wrapped(strings.Split(text, "")...); whole != cut {
			t.Fatalf("whole %q, in pieces %q", whole, cut)
		}
		if strings.Join(strings.Fields(whole), "") != strings.Join(strings.Fields(text), "") {
			t.Fatalf("%q became %q", text, whole)
		}
	})
}

func TestAnItemKeepsItsIndentAfterOtherOutput(t *testing.T) {
	var p prose
	p.wrap("• the heron ", 20)
	p.restartRow()
	if got := p.wrap("stands", 20); got != "  stands" {
		t.Errorf("got %q", got)
	}
}

package term

import (
	"strings"
	"testing"

	"agentchat/internal/base/ask"
)

func TestOutsideTextNeverStartsARow(t *testing.T) {
	text := strings.Repeat(" ", 50) + "- 汉字 Run it? " + strings.Repeat("x", 70) + "\r\x1b[2K"
	drawn := drawLines([]ask.Line{{Kind: ask.Added, Text: text}}, 40, false)
	mark := ask.Added.Mark()
	whole := ""
	for row := range strings.SplitSeq(strings.TrimSuffix(drawn, "\n"), "\n") {
		rest, isMarked := strings.CutPrefix(row, mark)
		if !isMarked || columns(row) >= 40 {
			t.Errorf("bad row %q", row)
		}
		whole += rest
		mark = continuationMark
	}
	if want := strings.NewReplacer("\r", `\u000d`, "\x1b", `\u001b`).Replace(text); whole != want {
		t.Errorf("got %q, want %q", whole, want)
	}
}

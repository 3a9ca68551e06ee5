package guard

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
)

// contextLines is how many unchanged lines of a file are shown on each side of a change.
const contextLines = 3

var diffKinds = map[udiff.OpKind]ask.Kind{udiff.Equal: ask.Quoted, udiff.Delete: ask.Removed, udiff.Insert: ask.Added}

// diffLines returns every line of both texts, marked by what the change does to it.
func diffLines(before, after string) (lines []ask.Line) {
	if before == after {
		return append(linesOf(ask.Quoted, before), remark("nothing changes"))
	}
	if slices.Equal(strings.Fields(before), strings.Fields(after)) {
		lines = append(lines, remark("only white space changes"))
	}
	if isCRLF(before) && isCRLF(after) {
		lines = append(lines, remark("lines end in CRLF"))
		before = strings.ReplaceAll(before, "\r\n", "\n")
		after = strings.ReplaceAll(after, "\r\n", "\n")
	}
	endsAlike := before == "" || after == "" || strings.HasSuffix(before, "\n") == strings.HasSuffix(after, "\n")
	wholeText := strings.Count(before, "\n") + 1
	diff, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), wholeText)
	if err != nil {
		return slices.Concat(lines, linesOf(ask.Removed, before), linesOf(ask.Added, after))
	}
	for _, hunk := range diff.Hunks {
		for _, line := range hunk.Lines {
			text, hasEnd := strings.CutSuffix(line.Content, "\n")
			lines = append(lines, ask.Line{Kind: diffKinds[line.Kind], Text: text})
			if !hasEnd && !endsAlike {
				lines = append(lines, remark("no line break at the end"))
			}
		}
	}
	return lines
}

func isCRLF(text string) bool {
	breaks := strings.Count(text, "\n")
	return breaks > 0 && breaks == strings.Count(text, "\r\n")
}

// foldUnchanged counts, in place of showing, the lines that are far from any change.
func foldUnchanged(lines []ask.Line) (folded []ask.Line) {
	isChange := func(line ask.Line) bool { return line.Kind == ask.Added || line.Kind == ask.Removed }
	var far []ask.Line
	flush := func() {
		if len(far) > 1 {
			far = []ask.Line{remark(locale.Sprintf("%d unchanged lines", len(far)))}
		}
		folded = append(folded, far...)
		far = nil
	}
	for i, line := range lines {
		around := lines[max(0, i-contextLines):min(len(lines), i+contextLines+1)]
		if line.Kind == ask.Quoted && !slices.ContainsFunc(around, isChange) {
			far = append(far, line)
			continue
		}
		flush()
		folded = append(folded, line)
	}
	flush()
	return folded
}

func remark(text string) ask.Line { return ask.Line{Kind: ask.Remark, Text: locale.T(text)} }

// Package diff finds what a change does to a text, and lays that out for a person.
package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
)

// contextLines is how many unchanged lines of a file are shown on each side of a change.
const contextLines = 3

// A Patch is a change as saved chats keep it. Each line starts with a space, - or +; or with @ and the numbers of
// the next old and new line; or with a backslash and a remark in English.
type Patch string

// Files returns the changed lines of a file, numbered, with some context.
func Files(before, after string) Patch { return compare(before, after, true) }

// Texts returns every line of two texts whose place in a file is not known.
func Texts(before, after string) Patch { return compare(before, after, false) }

// Remark returns a Patch that only says something.
func Remark(english string) Patch { return Patch(`\` + english + "\n") }

func compare(before, after string, isFile bool) Patch {
	if before == after && isFile {
		return Remark("nothing changes")
	}
	if before == after {
		return Patch(" "+strings.ReplaceAll(before, "\n", "\n ")+"\n") + Remark("nothing changes")
	}
	var patch Patch
	if slices.Equal(strings.Fields(before), strings.Fields(after)) {
		patch += Remark("only white space changes")
	}
	if isCRLF(before) && isCRLF(after) {
		patch += Remark("lines end in CRLF")
		before = strings.ReplaceAll(before, "\r\n", "\n")
		after = strings.ReplaceAll(after, "\r\n", "\n")
	}
	return patch + hunks(before, after, isFile)
}

// hunks writes the edits with their context. The library's own writer takes quadratic time.
func hunks(before, after string, isFile bool) Patch {
	endsAlike := before == "" || after == "" || strings.HasSuffix(before, "\n") == strings.HasSuffix(after, "\n")
	w := writer{marksEnd: !endsAlike, oldNumber: 1, newNumber: 1}
	context := contextLines
	if !isFile {
		context = len(before)
	}
	at := 0
	for i, edit := range edits(before, after) {
		same := splitLines(before[at:edit.Start])
		trailing := 0 // the context of the edit before
		if i > 0 {
			trailing = min(context, len(same))
		}
		skipped := max(len(same)-trailing-context, 0)
		w.write(" ", same[:trailing])
		w.oldNumber += skipped
		w.newNumber += skipped
		if isFile && (i == 0 || skipped > 0) {
			fmt.Fprintf(&w.out, "@%d %d\n", w.oldNumber, w.newNumber)
		}
		w.write(" ", same[trailing+skipped:])
		w.write("-", splitLines(before[edit.Start:edit.End]))
		w.write("+", splitLines(edit.New))
		at = edit.End
	}
	same := splitLines(before[at:])
	w.write(" ", same[:min(context, len(same))])
	return Patch(w.out.String())
}

// A writer writes the lines of a Patch, and counts them.
type writer struct {
	out                  strings.Builder
	marksEnd             bool // a missing line break is part of the change
	oldNumber, newNumber int
}

func (w *writer) write(sign string, lines []string) {
	for _, line := range lines {
		text, hasEnd := strings.CutSuffix(line, "\n")
		w.out.WriteString(sign + text + "\n")
		if !hasEnd && w.marksEnd {
			w.out.WriteString(string(Remark("no line break at the end")))
		}
	}
	if sign != "+" {
		w.oldNumber += len(lines)
	}
	if sign != "-" {
		w.newNumber += len(lines)
	}
}

func splitLines(text string) []string { return slices.Collect(strings.Lines(text)) }

// edits stays quick because the library gives up after about a hundred changed lines, and calls all between them
// changed. Where as many lines come as go, as after a rename, they are compared in pairs instead.
func edits(before, after string) (all []udiff.Edit) {
	for _, edit := range innerEdits(before, after) {
		olds := splitLines(before[edit.Start:edit.End])
		news := splitLines(edit.New)
		if len(olds) != len(news) {
			all = append(all, edit)
			continue
		}
		at := edit.Start
		for i := 0; i < len(olds); i++ {
			first := i
			start := at
			for ; i < len(olds) && olds[i] != news[i]; i++ {
				at += len(olds[i])
			}
			if i > first {
				all = append(all, udiff.Edit{Start: start, End: at, New: strings.Join(news[first:i], "")})
			}
			if i < len(olds) {
				at += len(olds[i])
			}
		}
	}
	return all
}

// innerEdits compares what lies between the lines that both texts begin and end with. Left to itself, the library
// matches the braces of an added function with those of its neighbour, and shows both in pieces.
func innerEdits(before, after string) []udiff.Edit {
	olds := splitLines(before)
	news := splitLines(after)
	var head, tail int
	for len(olds) > 0 && len(news) > 0 && olds[0] == news[0] {
		head += len(olds[0])
		olds = olds[1:]
		news = news[1:]
	}
	for len(olds) > 0 && len(news) > 0 && olds[len(olds)-1] == news[len(news)-1] {
		tail += len(olds[len(olds)-1])
		olds = olds[:len(olds)-1]
		news = news[:len(news)-1]
	}
	inner := udiff.Lines(before[head:len(before)-tail], after[head:len(after)-tail])
	for i := range inner {
		inner[i].Start += head
		inner[i].End += head
	}
	return inner
}

func isCRLF(text string) bool {
	breaks := strings.Count(text, "\n")
	return breaks > 0 && breaks == strings.Count(text, "\r\n")
}

// Lines lays p out. A removed line has its old number, and any other its new one.
func (p Patch) Lines() (lines []ask.Line) {
	var oldNumber, newNumber int
	step := 0 // stays 0 for a patch without numbers
	for line := range strings.Lines(string(p)) {
		text := strings.TrimSuffix(line[1:], "\n")
		switch line[0] {
		case '@':
			if step > 0 {
				lines = append(lines, ask.Line{Kind: ask.Remark})
			}
			_, _ = fmt.Sscan(text, &oldNumber, &newNumber)
			step = 1
		case '-':
			lines = append(lines, ask.Line{Kind: ask.Removed, Text: text, Number: oldNumber})
			oldNumber += step
		case '+':
			lines = append(lines, ask.Line{Kind: ask.Added, Text: text, Number: newNumber})
			newNumber += step
		case ' ':
			lines = append(lines, ask.Line{Kind: ask.Quoted, Text: text, Number: newNumber})
			oldNumber += step
			newNumber += step
		default:
			lines = append(lines, ask.Line{Kind: ask.Remark, Text: locale.T(text)})
		}
	}
	return lines
}

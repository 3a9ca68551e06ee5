package ask

import (
	"fmt"
	"strings"
)

// A Line is one line of a question that shows outside text. Its Kind comes from us, and its Text has no line break,
// so the text cannot choose how it is marked.
type Line struct {
	Kind   Kind
	Text   string
	Number int // in its file, or 0
}

// A Kind says what a Line is.
type Kind int

// The kinds of line.
const (
	Prose   Kind = iota // our own sentence
	Field               // an argument's name, and its value if that is short
	Remark              // our word on the lines around it
	Quoted              // a line of a text, or one that a change leaves as it is
	Removed             // by a change
	Added               // by a change
	Action              // what a call does, as in "edit args.go"
)

// Mark is what stands before a line of this kind.
func (k Kind) Mark() string {
	return [...]string{
		Prose: "", Field: "  ", Remark: "  ⋯ ", Quoted: "  │ ", Removed: "  - ", Added: "  + ", Action: "⚙ ",
	}[k]
}

// Mark is what stands before l: its number, if it has one, and the mark of its kind.
func (l Line) Mark() string {
	if l.Number == 0 {
		return l.Kind.Mark()
	}
	return fmt.Sprintf("%5d", l.Number) + l.Kind.Mark()[1:]
}

// Join returns lines as plain text.
func Join(lines []Line) string {
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Mark()+line.Text)
	}
	return strings.Join(texts, "\n")
}

package ask

import "strings"

// A Line is one line of a question that shows outside text. Its Kind comes from us, and its Text has no line break,
// so the text cannot choose how it is marked.
type Line struct {
	Kind Kind
	Text string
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
)

// Mark is what stands before a line of this kind.
func (k Kind) Mark() string {
	return [...]string{Prose: "", Field: "  ", Remark: "  ⋯ ", Quoted: "  │ ", Removed: "  - ", Added: "  + "}[k]
}

// Join returns lines as plain text.
func Join(lines []Line) string {
	var texts []string
	for _, line := range lines {
		texts = append(texts, line.Kind.Mark()+line.Text)
	}
	return strings.Join(texts, "\n")
}

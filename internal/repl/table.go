package repl

import (
	"strings"

	"github.com/chzyer/readline"

	"agentchat/internal/textutil"
)

// columns is how wide text is on a terminal, where Chinese takes two columns and colours none.
func columns(text string) int {
	var runes readline.Runes
	return runes.WidthAll(runes.ColorFilter([]rune(text)))
}

// fit cuts text to at most width columns.
func fit(text string, width int) string {
	for i, r := range text {
		width -= (readline.Runes{}).Width(r)
		if width < 0 {
			return text[:i]
		}
	}
	return text
}

// Align lays rows out in columns, with gap between them.
func Align(rows [][]string, gap string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(cell))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = cell + strings.Repeat(" ", widths[j]-columns(cell))
		}
		lines[i] = strings.TrimRight(strings.Join(cells, gap), " ")
	}
	return lines
}

// Table prints rows in columns. Their cells may be outside text, and are changed.
func (s *Screen) Table(rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.NewReplacer("\n", " ", "\t", " ").Replace(textutil.Safe(cell))
		}
	}
	if len(rows) > 0 {
		s.Print("%s", strings.Join(Align(rows, "  "), "\n"))
	}
}

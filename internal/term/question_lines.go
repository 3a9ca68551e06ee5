package term

import (
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// continuationMark starts each row of a line after its first.
const continuationMark = "  ↪ "

var oneRow = strings.NewReplacer("\t", "    ", "\n", `\n`)

var lineColours = map[ask.Kind]color.Attribute{
	ask.Remark: color.Faint, ask.Removed: color.FgRed, ask.Added: color.FgGreen,
}

// Marked lays lines out for Print, with their marks and no colour.
func (s *Screen) Marked(lines []ask.Line) string {
	if s.Width() == 0 {
		return ask.Join(lines)
	}
	return strings.TrimSuffix(drawLines(lines, s.Width(), false), "\n")
}

// drawLines breaks every row itself. A row that the terminal wrapped would start with outside text,
// which could then pass for a mark or for a line of ours.
func drawLines(lines []ask.Line, screenWidth int, palette trace.Palette) string {
	room := max(screenWidth-1, narrowest)
	var out strings.Builder
	for _, line := range lines {
		for _, row := range markedRows(line, room) {
			if colour, isColoured := lineColours[line.Kind]; isColoured {
				row = palette.Paint(row, colour)
			}
			out.WriteString(row + "\n")
		}
	}
	return out.String()
}

// markedRows keeps every space of outside text, where a space may matter.
func markedRows(line ask.Line, room int) (rows []string) {
	text := oneRow.Replace(textutil.Visible(line.Text))
	if line.Kind == ask.Prose {
		return strings.Split(strings.Join(Wrap(text, room-2), "\n  "), "\n")
	}
	mark := line.Mark()
	indent := strings.Repeat(" ", max(columns(mark)-columns(continuationMark), 0))
	for {
		row := firstRow(text, room-columns(mark))
		rows = append(rows, mark+row)
		text = text[len(row):]
		if text == "" {
			return rows
		}
		mark = indent + continuationMark
	}
}

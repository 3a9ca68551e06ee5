package term

import (
	"sort"
	"strings"

	"agentchat/internal/base/textutil"
)

const (
	// A cell is an outlier, and does not widen its column, if it is wider than both of these.
	usualCell     = 60 // columns
	outlierFactor = 4  // times the column's mean

	wholeWord = 24 // a word up to this wide, such as an id, is broken only if nothing else fits
	thinCell  = 6  // the least width that is worth wrapping into
)

// A column holds the measures of its cells.
type column struct {
	cells, total int
	width, word  int
}

// layOut returns the lines of each row, in columns with gap between them. Cells are wrapped to fit
// the terminal's width. If that is 0, as for a pipe, each row is one line.
func layOut(rows [][]string, gap string, width int) [][]string {
	widths := columnWidths(measure(rows, width > 0), columns(gap), width)
	lines := make([][]string, len(rows))
	for i, row := range rows {
		switch {
		case width == 0:
			lines[i] = []string{joinCells(row, widths, gap)}
		case widths == nil: // too many columns to line up
			lines[i] = Wrap(strings.Join(row, gap), width)
		default:
			lines[i] = wrapRow(row, widths, gap)
		}
	}
	return lines
}

func measure(rows [][]string, wrapping bool) (measures []column) {
	for _, row := range rows {
		for i, cell := range row {
			if i == len(measures) {
				measures = append(measures, column{})
			}
			measures[i].cells++
			measures[i].total += columns(cell)
		}
	}
	for _, row := range rows {
		for i, cell := range row {
			c := &measures[i]
			width := columns(cell)
			limit := max(usualCell, outlierFactor*c.total/c.cells)
			isLast := i == len(measures)-1 // which pads nothing
			if width <= limit || isLast {
				c.width = max(c.width, width)
			} else if wrapping {
				c.width = limit
			}
			for word := range strings.SplitSeq(cell, " ") {
				c.word = max(c.word, min(columns(word), wholeWord))
			}
		}
	}
	return measures
}

// columnWidths narrows the widest columns until all fit in width. It returns nil if they cannot.
func columnWidths(measures []column, gap, width int) []int {
	widths := make([]int, len(measures))
	if width == 0 {
		for i, c := range measures {
			widths[i] = c.width
		}
		return widths
	}
	for _, word := range []int{wholeWord, 0} {
		narrow := func(limit int) (fits bool) {
			total := -gap
			for i, c := range measures {
				widths[i] = min(c.width, max(limit, min(c.word, word), thinCell))
				total += gap + widths[i]
			}
			return total <= width
		}
		tooWide := sort.Search(width+1, func(limit int) bool { return !narrow(limit) })
		if tooWide > 0 {
			narrow(tooWide - 1)
			return widths
		}
	}
	return nil
}

func wrapRow(row []string, widths []int, gap string) (lines []string) {
	wrapped := make([][]string, len(row))
	height := 0
	for i, cell := range row {
		wrapped[i] = Wrap(cell, widths[i])
		height = max(height, len(wrapped[i]))
	}
	for at := range height {
		cells := make([]string, len(row))
		for i, parts := range wrapped {
			if at < len(parts) {
				cells[i] = parts[at]
			}
		}
		lines = append(lines, joinCells(cells, widths, gap))
	}
	return lines
}

func joinCells(cells []string, widths []int, gap string) string {
	var line strings.Builder
	for i, cell := range cells {
		line.WriteString(cell)
		if i < len(cells)-1 {
			line.WriteString(strings.Repeat(" ", max(0, widths[i]-columns(cell))))
			line.WriteString(gap)
		}
	}
	return strings.TrimRight(line.String(), " ")
}

// Table prints rows in columns. Their cells may be outside text, and are changed.
func (s *Screen) Table(rows [][]string) {
	oneLine := strings.NewReplacer("\n", " ", "\t", " ")
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine.Replace(textutil.Safe(s.hide(cell)))
		}
	}
	var lines []string
	for _, row := range layOut(rows, "  ", s.Width()) {
		lines = append(lines, row...)
	}
	if len(lines) > 0 {
		s.Print("%s", strings.Join(lines, "\n"))
	}
}

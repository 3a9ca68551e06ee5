package shell

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentchat/internal/base/redact"
)

const (
	screenRows    = 100     // how far up the cursor can go
	screenColumns = 8 << 10 // a longer line scrolls off, unbroken
	maxSequence   = 4 << 10 // after this, an escape sequence that has not ended is given up
	escape        = 0x1b
)

// A screen plays output as a terminal would, and writes the lines that scroll off to history.
// The terminal libraries keep a grid of fixed width, which would break long lines and turn tabs into spaces.
type screen struct {
	history  io.Writer
	keys     redact.Fingerprints
	rows     [][]rune // never empty
	cursor   position
	saved    position
	partial  []byte // the start of a character
	sequence []rune // the escape sequence that is being read
	line     []byte // reused for each line that scrolls off
}

type position struct{ row, column int }

func newScreen(history io.Writer, keys redact.Fingerprints) *screen {
	return &screen{history: history, keys: keys, rows: [][]rune{nil}}
}

func (s *screen) write(p []byte) {
	if len(s.partial) > 0 {
		p = slices.Concat(s.partial, p)
	}
	for len(p) > 0 && utf8.FullRune(p) {
		r, size := utf8.DecodeRune(p)
		p = p[size:]
		s.play(r)
	}
	s.partial = append(s.partial[:0], p...)
}

func (s *screen) play(r rune) {
	switch {
	case r == '\n':
		s.sequence = s.sequence[:0] // a stray escape must not swallow the lines after it
		s.newLine()
	case len(s.sequence) > 0:
		s.continueSequence(r)
	case r == escape:
		s.sequence = append(s.sequence, r)
	case r == '\r':
		s.moveTo(s.cursor.row, 0)
	case r == '\b':
		s.moveTo(s.cursor.row, s.cursor.column-1)
	case r == '\t' || !unicode.IsControl(r):
		s.put(r)
	}
}

func (s *screen) put(r rune) {
	if s.cursor.column >= screenColumns {
		s.scroll(s.cursor.row)
		_, _ = io.WriteString(s.history, string(s.rows[0]))
		s.rows[0] = s.rows[0][:0]
		s.cursor.column = 0
	}
	row := &s.rows[s.cursor.row]
	for len(*row) <= s.cursor.column {
		*row = append(*row, ' ')
	}
	(*row)[s.cursor.column] = r
	s.cursor.column++
}

func (s *screen) newLine() {
	s.cursor = position{s.cursor.row + 1, 0}
	if s.cursor.row < len(s.rows) {
		return
	}
	var spare []rune
	if len(s.rows) >= screenRows {
		spare = s.rows[0][:0]
		s.scroll(1)
	}
	s.rows = append(s.rows, spare)
}

// scroll moves the first count rows, which are above the cursor, to the history.
func (s *screen) scroll(count int) {
	for _, row := range s.rows[:count] {
		s.line = s.line[:0]
		for _, r := range row {
			s.line = utf8.AppendRune(s.line, r)
		}
		s.line = append(s.line, '\n')
		_, _ = s.history.Write(s.line)
	}
	s.rows = s.rows[count:]
	s.cursor.row -= count
	s.saved.row -= count
}

// moveTo first hides the keys where the cursor lands, since one that is partly overwritten could not be found.
func (s *screen) moveTo(row, column int) {
	s.cursor = position{min(max(row, 0), screenRows-1), min(max(column, 0), screenColumns-1)}
	for len(s.rows) <= s.cursor.row {
		s.rows = append(s.rows, nil)
	}
	if len(s.keys) > 0 {
		s.rows[s.cursor.row] = []rune(string(s.keys.Hide([]byte(string(s.rows[s.cursor.row])))))
	}
}

// continueSequence reads escape sequences as ECMA-48 frames them.
func (s *screen) continueSequence(r rune) {
	previous := s.sequence[len(s.sequence)-1]
	s.sequence = append(s.sequence, r)
	kind := s.sequence[1]
	isFirst := len(s.sequence) == 2
	ended := true
	switch kind {
	case '[':
		ended = !isFirst && r >= '@'
		if ended {
			s.control(r, string(s.sequence[2:len(s.sequence)-1]))
		}
	case ']', 'P', 'X', '^', '_': // a string, such as a title or a link's address
		ended = r == '\a' || previous == escape && r == '\\'
	case '7':
		s.control('s', "")
	case '8':
		s.control('u', "")
	case 'M':
		s.control('A', "")
	case 'c':
		s.control('H', "")
		s.control('J', "")
	default:
		ended = r > '/'
	}
	if ended || len(s.sequence) > maxSequence {
		s.sequence = s.sequence[:0]
	}
}

// control obeys the sequences that move the cursor or erase. The others, such as colours, change no text.
func (s *screen) control(action rune, parameters string) {
	first, second, _ := strings.Cut(parameters, ";")
	mode := number(first)
	count := max(mode, 1)
	row := s.cursor.row
	column := s.cursor.column
	switch action {
	case 'A':
		s.moveTo(row-count, column)
	case 'B':
		s.moveTo(row+count, column)
	case 'C':
		s.moveTo(row, column+count)
	case 'D':
		s.moveTo(row, column-count)
	case 'E':
		s.moveTo(row+count, 0)
	case 'F':
		s.moveTo(row-count, 0)
	case 'G':
		s.moveTo(row, count-1)
	case 'H', 'f':
		s.moveTo(count-1, number(second)-1)
	case 's':
		s.saved = s.cursor
	case 'u':
		s.moveTo(s.saved.row, s.saved.column)
	case 'K':
		s.eraseInLine(mode)
	case 'J':
		s.eraseInScreen(mode)
	}
}

// number reads a parameter. One that is missing or is no number is 0.
func number(parameter string) int {
	n, _ := strconv.ParseUint(parameter, 10, 16)
	return int(n)
}

// The parts that an erasure may take, in the order of their numbers.
const (
	afterCursor = iota
	beforeCursor
	everything
)

func (s *screen) eraseInLine(part int) {
	row := &s.rows[s.cursor.row]
	switch part {
	case afterCursor:
		*row = (*row)[:min(s.cursor.column, len(*row))]
	case beforeCursor:
		for i := range min(s.cursor.column+1, len(*row)) {
			(*row)[i] = ' '
		}
	case everything:
		*row = (*row)[:0]
	}
}

func (s *screen) eraseInScreen(part int) {
	s.eraseInLine(part)
	if part == afterCursor || part == everything {
		s.rows = s.rows[:s.cursor.row+1]
	}
	if part == beforeCursor || part == everything {
		clear(s.rows[:s.cursor.row])
	}
}

// text returns what has not scrolled off.
func (s *screen) text() string {
	var lines []string
	for _, row := range s.rows {
		lines = append(lines, string(row))
	}
	for len(lines) > s.cursor.row+1 && lines[len(lines)-1] == "" { // erased
		lines = lines[:len(lines)-1]
	}
	return strings.Join(lines, "\n")
}

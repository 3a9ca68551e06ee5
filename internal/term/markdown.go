package term

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/fatih/color"

	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// maxSpan is how far the end of an emphasis or a link is looked for, and so the most that is held back for one.
const maxSpan = 400

// lineMarks are what a line may start with before it is clear what kind of line it is.
const lineMarks = "#>-*+_`~ \t"

// markdown styles text as it streams. It holds back only what the next characters could still change:
// the start of a line, an open span, or a table. Libraries need the whole text, and take 50 ms to start.
type markdown struct {
	palette trace.Palette
	width   func() int // of the terminal
	write   func(string)

	held     strings.Builder // the start of a line, until its kind is clear
	holdAll  bool            // it is a fence or a row, so all of it is needed
	pending  string          // the part of the line that is not shown yet
	begun    bool            // the line's start has been dealt with
	style    []color.Attribute
	previous rune   // the character before pending
	fence    string // that opened the code block which we are in
	table    [][]string
}

func (m *markdown) add(text string) {
	if !m.palette {
		m.write(text)
		return
	}
	for piece := range strings.Lines(text) {
		piece, ended := strings.CutSuffix(piece, "\n")
		if !m.begun && !ended && (m.holdAll || strings.Trim(piece, lineMarks) == "") {
			m.held.WriteString(piece) // without reading again what is held, which may be long
			continue
		}
		m.pending += piece
		m.advance(ended)
	}
}

func (m *markdown) flush() {
	if m.pending != "" || m.held.Len() > 0 {
		m.advance(true)
	}
	m.endTable()
}

func (m *markdown) advance(ended bool) {
	if !m.begun {
		m.pending = m.held.String() + m.pending
		m.held.Reset()
		m.begun = m.begin(ended)
	}
	if !m.begun {
		return
	}
	if m.fence != "" {
		m.write(m.palette.Paint(m.pending, color.FgCyan))
		m.pending = ""
	} else {
		m.write(m.inline(ended))
	}
	if ended {
		m.write("\n")
		m.begun = false
		m.style = nil
		m.previous = 0
	}
}

// begin deals with the start of a line, and reports whether the rest of it is to be shown.
func (m *markdown) begin(ended bool) bool {
	text := strings.TrimLeft(m.pending, " \t")
	indent := m.pending[:len(m.pending)-len(text)]
	isFence := strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~")
	isRow := m.fence == "" && strings.HasPrefix(text, "|")
	m.holdAll = !ended && (isFence || isRow)
	if m.holdAll {
		m.held.WriteString(m.pending)
		m.pending = ""
		return false
	}
	if isRow {
		m.addRow(text)
		return false
	}
	m.endTable()
	bare := strings.ReplaceAll(text, " ", "")
	switch {
	case isFence && m.fence == "":
		m.fence = leadingRun(text)
		m.writeFaintLine(m.pending)
		return false
	case isFence && strings.HasPrefix(bare, m.fence) && strings.Trim(bare, m.fence) == "":
		m.fence = ""
		m.writeFaintLine(m.pending)
		return false
	case m.fence != "":
		return true
	case isRule(bare):
		m.writeFaintLine(strings.Repeat("─", min(40, m.width())))
		return false
	}
	m.takeMarker(indent, text)
	return true
}

// takeMarker deals with the mark of a heading, a list item or a quotation, if text starts with one.
func (m *markdown) takeMarker(indent, text string) {
	marker, rest, spaced := strings.Cut(text, " ")
	if !spaced {
		return
	}
	switch marker {
	case "#", "##", "###", "####", "#####", "######":
		m.style = []color.Attribute{color.Bold, color.FgMagenta}
	case "-", "*", "+":
		m.write(indent + "• ")
	case ">":
		m.write(indent + m.palette.Paint("│ ", color.Faint))
	default:
		return
	}
	m.pending = rest
}

// leadingRun returns the first byte of text and its repeats.
func leadingRun(text string) string { return text[:len(text)-len(strings.TrimLeft(text, text[:1]))] }

// isRule reports whether a line, less its spaces, is a horizontal rule.
func isRule(bare string) bool {
	return len(bare) >= 3 && strings.Contains("-*_", bare[:1]) && leadingRun(bare) == bare
}

func (m *markdown) writeFaintLine(text string) {
	m.write(m.palette.Paint(text, color.Faint) + "\n")
	m.pending = ""
}

// inline styles as much of pending as is settled.
func (m *markdown) inline(ended bool) string {
	var out strings.Builder
	show := func(n int, text string) {
		out.WriteString(text)
		m.previous, _ = utf8.DecodeLastRuneInString(m.pending[:n])
		m.pending = m.pending[n:]
	}
	for m.pending != "" {
		plain := strings.IndexAny(m.pending, "*_`~[")
		if plain < 0 {
			plain = len(m.pending)
		}
		if plain > 0 {
			show(plain, m.paint(m.pending[:plain]))
			continue
		}
		n, styled := m.span(textutil.Clip(m.pending, maxSpan), ended || len(m.pending) > maxSpan)
		if n == 0 {
			break
		}
		show(n, styled)
	}
	return out.String()
}

// spanStyle returns the style of the span that marker opens, or nil if it opens none.
func spanStyle(marker string) []color.Attribute {
	switch marker {
	case "*", "_":
		return []color.Attribute{color.Italic}
	case "**", "__":
		return []color.Attribute{color.Bold}
	case "***":
		return []color.Attribute{color.Bold, color.Italic}
	case "~~":
		return []color.Attribute{color.CrossedOut}
	case "`", "``":
		return []color.Attribute{color.FgCyan}
	case "[":
		return []color.Attribute{color.Underline}
	}
	return nil
}

func inWord(r rune) bool { return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// span styles the span that text starts with, and returns how many bytes that took, or 0 if it needs more.
func (m *markdown) span(text string, final bool) (n int, styled string) {
	marker := leadingRun(text)
	rest := text[len(marker):]
	if rest == "" && !final {
		return 0, ""
	}
	style := spanStyle(marker)
	isCode := marker[0] == '`'
	isLink := marker == "["
	needsWordEdge := marker[0] == '_' || marker == "*" // snake_case and 2*3*4 are not emphasis
	spaceFollows := !isCode && strings.HasPrefix(rest, " ")
	insideWord := needsWordEdge && inWord(m.previous)
	if style == nil || spaceFollows || insideWord {
		return len(marker), m.paint(marker) // it opens nothing
	}
	closer := marker
	if isLink {
		closer = "]"
	}
	inner, after, closed := strings.Cut(rest, closer)
	next, _ := utf8.DecodeRuneInString(after)
	n = len(text) - len(after)
	switch {
	case !final && (!closed || after == ""):
		return 0, ""
	case !closed, !isCode && strings.HasSuffix(inner, " "), needsWordEdge && inWord(next), isLink && next != '(':
		return len(marker), m.paint(marker) // nothing closes it
	case isCode:
		return n, m.paint(inner, style...)
	}
	nested := markdown{palette: m.palette, pending: inner, style: slices.Concat(m.style, style)}
	styled = nested.inline(true)
	if isLink {
		styled += " " // the address follows, and stays visible
	}
	return n, styled
}

func (m *markdown) paint(text string, style ...color.Attribute) string {
	style = slices.Concat(m.style, style)
	if len(style) == 0 {
		return text
	}
	return m.palette.Paint(text, style...)
}

func (m *markdown) addRow(text string) {
	m.pending = ""
	if len(m.table) > 0 && strings.Trim(text, "|-: ") == "" {
		return // the rule under the heading
	}
	const escapedBar = "\x00"
	text = strings.ReplaceAll(text, "\t", " ")
	row := strings.TrimSpace(strings.ReplaceAll(text[1:], `\|`, escapedBar))
	cells := strings.Split(strings.TrimSuffix(row, "|"), "|")
	for i, cell := range cells {
		nested := markdown{palette: m.palette, pending: strings.ReplaceAll(strings.TrimSpace(cell), escapedBar, "|")}
		if len(m.table) == 0 {
			nested.style = []color.Attribute{color.Bold}
		}
		cells[i] = nested.inline(true)
	}
	m.table = append(m.table, cells)
}

func (m *markdown) endTable() {
	if m.table == nil {
		return
	}
	rows := layOut(m.table, m.palette.Paint(" │ ", color.Faint), m.width())
	widest := 0
	for _, line := range slices.Concat(rows...) {
		widest = max(widest, columns(line))
	}
	for i, lines := range rows {
		m.write(strings.Join(lines, "\n") + "\n")
		if i == 0 && len(rows) > 1 {
			m.write(m.palette.Paint(strings.Repeat("─", widest), color.Faint) + "\n")
		}
	}
	m.table = nil
}

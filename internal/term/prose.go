package term

import (
	"bytes"
	"fmt"
	"strings"

	"agentchat/internal/base/textutil"
)

const (
	maxLineHead = 80 // bytes of a line that are enough to tell its kind
	minProse    = 12 // columns that are worth wrapping into
	tabStop     = 8
)

var itemStart = textutil.Pattern(`^ *(?:(?:[•*+│>-]|\d{1,9}[.)]) +)*`)

// prose wraps styled text at words as it streams. It holds nothing back: a word that outgrows
// its row is erased and written again on the next. Code, and a word longer than a row, are left to the terminal.
type prose struct {
	out []byte // of the current call of wrap

	fence  string // that opened the code block which we are in
	inList bool
	head   []byte // the start of the line, without colours
	column int
	last   string
	colour string // the code in force

	word       []byte // with its colours
	wordColumn int
	wordColour string
	wordOffset int // in out, or -1 if the word began in an earlier call
}

// wrap returns what to write for the next piece of text.
func (p *prose) wrap(text string, width int) string {
	p.out = p.out[:0]
	p.wordOffset = -1
	for text != "" {
		glyph, taken := firstGlyph(text)
		text = text[len(glyph):]
		switch {
		case glyph == "\n":
			p.endLine()
		case strings.HasPrefix(glyph, colourStart):
			p.addColour(glyph)
		default:
			p.add(glyph, taken, width)
		}
	}
	return string(p.out)
}

// restartRow says that the cursor is at the start of a row, where other output may have put it.
func (p *prose) restartRow() {
	p.column = 0
	p.startWord()
}

func (p *prose) startWord() {
	p.word = p.word[:0]
	p.wordColumn = p.column
	p.wordColour = p.colour
	p.wordOffset = len(p.out)
}

// addColour relies on codes opening and closing by turns.
func (p *prose) addColour(code string) {
	p.out = append(p.out, code...)
	p.word = append(p.word, code...)
	if p.colour == "" {
		p.colour = code
	} else {
		p.colour = ""
	}
}

func (p *prose) add(glyph string, taken, width int) {
	if p.column == 0 && len(p.head) > 0 { // other output has ended the row
		p.indentRow(width)
	}
	if len(p.head) < maxLineHead {
		p.head = append(p.head, glyph...)
	}
	if glyph == "\t" {
		taken = tabStop - p.column%tabStop
	}
	if taken > 0 && mayBreak(p.last, glyph) {
		p.startWord()
	}
	p.last = glyph
	if p.column+taken > width {
		indent, wraps := p.indent(width)
		if wraps && glyph == " " {
			return // the next word starts a row
		}
		if wraps && p.wordColumn > indent {
			p.moveWord(indent)
		}
	}
	if p.column+taken > width { // the terminal breaks the row
		p.restartRow()
	}
	p.out = append(p.out, glyph...)
	p.word = append(p.word, glyph...)
	p.column += taken
}

func (p *prose) indentRow(width int) {
	if indent, wraps := p.indent(width); wraps {
		p.out = append(p.out, strings.Repeat(" ", indent)...)
		p.column = indent
		p.startWord()
	}
}

// moveWord takes the word so far to the next row.
func (p *prose) moveWord(indent int) {
	if p.wordOffset >= 0 {
		p.out = bytes.TrimRight(p.out[:p.wordOffset], " ")
	} else {
		p.out = p.out[:0]
		if p.column > p.wordColumn {
			p.out = fmt.Appendf(p.out, "\x1b[%dG\x1b[K", p.wordColumn+1)
		}
	}
	if p.wordColour != "" {
		p.out = append(p.out, colourReset...)
	}
	p.out = append(p.out, "\n"+strings.Repeat(" ", indent)+p.wordColour...)
	p.out = append(p.out, p.word...)
	p.column += indent - p.wordColumn
	p.wordColumn = indent
}

// indent returns where the later rows of this line start, and whether it is prose at all.
func (p *prose) indent(width int) (indent int, wraps bool) {
	head := string(p.head)
	start := itemStart().FindString(head)
	isIndented := strings.HasPrefix(head, "    ") || strings.HasPrefix(head, "\t")
	isCode := p.fence != "" || isIndented && !p.inList && strings.TrimSpace(start) == ""
	isRow := strings.HasPrefix(head[len(start):], "|")
	return min(columns(start), width/2), !isCode && !isRow && width >= minProse
}

func (p *prose) endLine() {
	head := string(p.head)
	text := strings.TrimSpace(head)
	switch {
	case p.fence != "":
		if strings.HasPrefix(text, p.fence) && leadingRun(text) == text {
			p.fence = ""
		}
	case strings.HasPrefix(text, "```"), strings.HasPrefix(text, "~~~"):
		p.fence = leadingRun(text)
	case strings.TrimSpace(itemStart().FindString(head)) != "":
		p.inList = true
	case text != "" && head[0] != ' ':
		p.inList = false
	}
	p.out = append(p.out, '\n')
	p.head = p.head[:0]
	p.restartRow()
}

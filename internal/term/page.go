package term

import (
	"io"
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// pageWidth is the most columns that a Page takes, also in a pipe.
const pageWidth = 80

// A Page prints a command's own report, which has colours and is laid out to a width.
// Unlike Screen.Print, it leaves making outside text safe to its caller.
type Page struct {
	screen  *Screen
	to      io.Writer
	palette trace.Palette
	width   int
}

// Page returns one on stdout or, if that is kept for data, on stderr.
func (s *Screen) Page(onStderr bool) *Page {
	if onStderr {
		return &Page{screen: s, to: s.err, palette: s.errPalette, width: pageWidth}
	}
	p := &Page{screen: s, to: s.out, palette: s.outPalette, width: pageWidth}
	if actual := s.Width(); actual > 0 {
		p.width = min(actual, pageWidth)
	}
	return p
}

// Paint colours text, if the page has colours.
func (p *Page) Paint(text string, style ...color.Attribute) string {
	return p.palette.Paint(text, style...)
}

// Line prints text after label, wrapped so that it stays clear of the label's columns.
func (p *Page) Line(label, text string) {
	indent := columns(label)
	lines := Wrap(p.screen.hide(text), max(p.width-indent, thinCell))
	p.print(label + strings.Join(lines, "\n"+strings.Repeat(" ", indent)))
}

// Table prints rows in columns, wrapped to fit.
func (p *Page) Table(rows [][]string) {
	for _, lines := range layOut(rows, "  ", p.width) {
		p.print(strings.Join(lines, "\n"))
	}
}

// Cut returns outside text as one safe line of at most width columns.
func (p *Page) Cut(text string, width int) string {
	return cut(textutil.Brief(p.screen.hide(text), 2*width), width)
}

func (p *Page) print(text string) {
	p.screen.mu.Lock()
	defer p.screen.mu.Unlock()
	p.screen.spinner.stop()
	p.screen.endLine()
	_, _ = io.WriteString(p.to, text+"\n")
}

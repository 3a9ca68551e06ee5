package term

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/base/textutil"
)

// This file shows what is typed during a turn. It takes the spinner's row, and enters the scrollback when it is used.

const (
	// openRowBelow makes sure that there is a row below, saves the cursor's place, and goes there.
	openRowBelow  = "\x1bD\x1bM\x1b7\r\n"
	restoreCursor = "\x1b8"
)

func (s *Screen) prompt() string { return s.errPalette.Paint(">", color.FgGreen, color.Bold) + " " }

// echo prints a line that was typed ahead, as if it had been typed at the prompt.
func (s *Screen) echo(typed string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.printErr(s.prompt() + textutil.Safe(typed) + "\n")
	s.spin()
}

// showTyping keeps status in the last row, or takes it away if it is empty.
func (s *Screen) showTyping(status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status != s.spinner.typing && !s.closed {
		s.spinner.stop()
		s.spinner.typing = status
		s.spin()
	}
}

// NumberCalls has each call's line end in the number that /show takes.
func (s *Screen) NumberCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls.numbered = true
}

// columnAfter follows the cursor from column along text.
func columnAfter(column int, text string) int {
	lastBreak := strings.LastIndexByte(text, '\n')
	if lastBreak >= 0 {
		column = 0
	}
	return column + columns(text[lastBreak+1:])
}

// keepTyping draws the status under the line that is streaming, if there is one.
func (s *Screen) keepTyping() {
	if s.spinner.typing == "" || s.spinner.out == nil || s.spinner.drawn || s.wake != nil {
		return
	}
	if s.open != nil && s.column%width(s.spinner.out) == 0 {
		s.endLine() // the row is full, and a cursor that came back to it would overwrite its last character
	}
	if s.open != nil {
		s.spinner.below = true
		fmt.Fprint(s.spinner.out, openRowBelow)
	}
	s.spinner.drawFrame()
}

// fitTyping cuts a status to width columns. Of a line that is being typed, it keeps the end.
func fitTyping(status string, width int) string {
	draft, isDraft := strings.CutPrefix(status, "> ")
	if !isDraft || columns(status) <= width {
		return cut(status, width)
	}
	const start = "> …"
	for excess := columns(start+draft) - width; excess > 0 && draft != ""; {
		glyph, taken := firstGlyph(draft)
		excess -= taken
		draft = draft[len(glyph):]
	}
	return fit(start+draft, width)
}

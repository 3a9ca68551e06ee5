package term

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const (
	noticeIndent = "  "
	narrowest    = 12 // the least width that text is laid out for
)

// forCopying matches what a line break would spoil: code, a URL, one of our commands, or a flag with its value.
var forCopying = textutil.Pattern("`[^`]*`" + `|https?://\S+` +
	`|agentchat (?:mcp|flow|chats|serve-mcp|test|trust|doctor|-)[^;,，；。]*` +
	`|--[a-z-]+ (?:"[^"]*"|'[^']*'|[^\s，；。]+)`)

// printEvent prints what is shown of e, if anything.
func (s *Screen) printEvent(e trace.Event) {
	if s.detail == trace.Calls && (e.Type == trace.ToolCall || e.Type == trace.ToolResult) {
		screenWidth := pageWidth
		if s.errTerminal != nil {
			screenWidth = width(s.errTerminal)
		}
		if rows, headline := s.calls.draw(e, screenWidth); rows != "" {
			s.printErr(rows)
			s.calls.headline = headline
			return
		}
	}
	if line := s.eventLine(e); line != "" {
		s.printErr(line + "\n")
	}
}

// eventLine renders e, laid out to the width of stderr if that is a terminal. It returns "" if e is not shown.
func (s *Screen) eventLine(e trace.Event) string {
	line := trace.Line(e, s.detail, s.errPalette)
	if line == "" {
		return ""
	}
	number := ""
	if s.calls.numbered && e.Number > 0 {
		number = fmt.Sprintf(" #%d", e.Number)
	}
	switch {
	case s.errTerminal == nil, s.detail == trace.Full && !trace.IsNotice(e):
	case e.Type == trace.ToolCall:
		room := max(width(s.errTerminal)-1, narrowest) - len(number)
		line = s.errPalette.Paint(cut(trace.Line(e, s.detail, false), room), color.Faint)
	default:
		line = wrapNotice(line, width(s.errTerminal))
	}
	return line + s.errPalette.Paint(number, color.Faint)
}

// cut shortens text to at most width columns, and marks that it did.
func cut(text string, width int) string {
	if columns(text) <= width {
		return text
	}
	return fit(text, width-1) + "…"
}

// wrapNotice wraps a message at words. The indented lines that a colon introduces, and those with an indent
// of their own, quote a file or a command, and are left whole.
func wrapNotice(text string, screenWidth int) string {
	lines := strings.Split(text, "\n")
	quoting := false
	for i, line := range lines {
		quoting = quoting && strings.HasPrefix(line, noticeIndent)
		if quoting || strings.HasPrefix(line, noticeIndent+" ") {
			continue
		}
		quoting = strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")
		rows := fillRows(unbreakables(line), max(screenWidth-1, narrowest))
		lines[i] = strings.Join(rows, "\n")
	}
	return strings.Join(lines, "\n")
}

// unbreakables splits line wherever a row may end. Each piece keeps the spaces after it.
func unbreakables(line string) (pieces []string) {
	spans := forCopying().FindAllStringIndex(line, -1)
	start := 0
	for at := range rowEnds(line) {
		for len(spans) > 0 && spans[0][1] <= at {
			spans = spans[1:]
		}
		inSpan := len(spans) > 0 && spans[0][0] < at
		if !inSpan && line[at] != ' ' && line[at] != escape[0] {
			pieces = append(pieces, line[start:at])
			start = at
		}
	}
	return append(pieces, line[start:])
}

// fillRows puts as many pieces on each row as fit, and splits none. Rows after the first are indented,
// so that outside text does not start one.
func fillRows(pieces []string, room int) (rows []string) {
	row := ""
	for _, piece := range pieces {
		if row != "" && columns(row+strings.TrimRight(piece, " ")) > room {
			rows = append(rows, strings.TrimRight(row, " "))
			row = noticeIndent
		}
		row += piece
	}
	return append(rows, row)
}

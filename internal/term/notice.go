package term

import (
	"fmt"
	"os"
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
	isStep := e.Type == trace.ToolCall || e.Type == trace.ToolResult
	if isStep && s.detail == trace.Calls {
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
	if line := s.calls.line(e, s.detail, s.errTerminal); line != "" {
		s.printErr(line + "\n")
	}
}

// line renders any event, laid out to the width of terminal if there is one. It returns "" if e is not shown.
func (v *callView) line(e trace.Event, detail trace.Detail, terminal *os.File) string {
	line := trace.Line(e, detail, v.palette)
	if line == "" {
		return ""
	}
	number := ""
	if v.numbered && e.Number > 0 {
		number = fmt.Sprintf(" #%d", e.Number)
	}
	switch {
	case terminal == nil, detail == trace.Full && !trace.IsNotice(e):
	case e.Type == trace.ToolCall:
		room := max(width(terminal)-1, narrowest) - len(number)
		line = v.palette.Paint(cut(trace.Line(e, detail, false), room), color.Faint)
	default:
		line = wrapNotice(line, width(terminal))
	}
	return line + v.palette.Paint(number, color.Faint)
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

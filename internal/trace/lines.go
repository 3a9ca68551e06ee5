package trace

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"agentchat/internal/base/textutil"

	"github.com/fatih/color"
)

// Detail is how much of a run is printed.
type Detail int

// Each level prints what the ones before it do.
const (
	Notices Detail = iota // warnings, errors, guard lines and notes
	Calls                 // one quiet line for each call
	Full                  // every event, with its time
)

const previewWidth = 200

// A Palette says whether text is coloured.
type Palette bool

// Paint returns text in the given style, or plain if colour is off.
func (p Palette) Paint(text string, style ...color.Attribute) string {
	if !p || text == "" {
		return text
	}
	c := color.New(style...)
	c.EnableColor()
	return c.Sprint(text)
}

// Line renders e for a person, or returns "" if e is not shown at this detail.
func Line(e Event, detail Detail, p Palette) string {
	line := notice(e, p)
	switch {
	case line != "", e.Refused: // the guard has had its line
	case detail == Full:
		line = step(e, p)
	case detail == Calls && e.Type == ToolCall:
		line = p.Paint("⚙ "+textutil.Brief(e.Tool+" "+string(e.Arguments), previewWidth/2), color.Faint)
	case detail == Calls && e.Type == ToolResult && e.Failed:
		line = p.Paint("✗ "+textutil.Brief(e.Tool+": "+e.Text, previewWidth), color.FgRed)
	}
	if line != "" && detail == Full && e.Type != Warning && e.Type != Error {
		line = p.Paint(time.Now().Format("15:04:05.000 "), color.Faint) + line
	}
	return line
}

// IsNotice reports whether e is a message for the user, and not a step of the run.
func IsNotice(e Event) bool { return notice(e, false) != "" }

func notice(e Event, p Palette) string {
	var label string
	switch e.Type {
	case Error:
		label = p.Paint("error:", color.FgRed, color.Bold)
	case Warning, Retry:
		label = p.Paint("warning:", color.FgYellow)
	case Guard:
		label = "🛡"
	case Note:
		return p.Paint(indented(e.Text), color.Faint)
	default:
		return ""
	}
	line := label + " " + indented(e.Text)
	if e.Hint != "" {
		line += "\n" + p.Paint("hint:", color.FgCyan) + " " + indented(e.Hint)
	}
	return line
}

// indented keeps outside text from starting a line that looks like one of ours.
func indented(text string) string { return strings.ReplaceAll(textutil.Safe(text), "\n", "\n  ") }

func step(e Event, p Palette) string {
	origin := preview(e.Origin)
	tool := preview(e.Tool) + p.Paint(" ["+origin+"]", color.Faint)
	text := preview(e.Text)
	switch {
	case e.Type == Request:
		return fmt.Sprintf("%s step %d: %s", p.Paint("▶", color.FgBlue), e.Step, text)
	case e.Type == Repair:
		return fmt.Sprintf("%s %s repaired: %s", p.Paint("↻", color.FgYellow), tool, text)
	case e.Type == ToolCall:
		return fmt.Sprintf("%s %s %s", p.Paint("⚙", color.FgCyan), tool, preview(string(e.Arguments)))
	case e.Type == ToolResult && e.Failed:
		return fmt.Sprintf("%s %s %s", p.Paint("✗", color.FgRed), tool, text)
	case e.Type == ToolResult:
		return fmt.Sprintf("%s %s %d ms %s", p.Paint("✓", color.FgGreen), tool, e.Millis, text)
	case e.Type == TurnEnd:
		steps := textutil.Count(e.Step, "step")
		seconds := float64(e.Millis) / 1000
		return fmt.Sprintf("%s %s, %.1f s, %s", p.Paint("◆", color.FgMagenta), steps, seconds, e.Usage)
	case e.Type == Stderr:
		return p.Paint("│ "+origin+": ", color.Faint) + indented(e.Text)
	case e.Type == Log:
		return p.Paint("· "+origin+": "+text, color.Faint)
	case e.Type == Progress:
		return p.Paint("· "+origin+": "+progress(e), color.Faint)
	}
	return ""
}

// progress gives a report's message, its numbers, or both.
func progress(e Event) string {
	amount := strconv.FormatFloat(e.Done, 'f', -1, 64)
	if e.Total > 0 {
		amount += "/" + strconv.FormatFloat(e.Total, 'f', -1, 64)
	}
	switch {
	case e.Text == "":
		return "progress " + preview(amount)
	case e.Total > 0:
		return preview(e.Text) + " (" + preview(amount) + ")"
	}
	return preview(e.Text)
}

func preview(text string) string { return textutil.Brief(text, previewWidth) }

package term

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const (
	actionRows   = 4  // of a call's own line
	outputLines  = 5  // from the end of a command's output
	failureLines = 10 // the same, if it failed
	lineRows     = 3  // of one of those lines
	diffRows     = 24 // of a diff that no question has shown
	longestLine  = 400
)

// A callView draws what calls do: the action, a command's end and an edit's diff. It remembers what is on the
// screen, so that a question and the lines around it say nothing twice. Screen.mu guards it.
type callView struct {
	palette  trace.Palette
	numbered bool       // calls are shown with their numbers
	number   int        // of the latest call, if they are
	headline string     // the first line of the latest action, if it was shown whole and nothing has followed it
	asked    []ask.Line // the changed lines in the question about the latest call
}

// draw returns the rows for e, or "" if e is to be shown as any other event. headline is for v.headline.
func (v *callView) draw(e trace.Event, screenWidth int) (rows, headline string) {
	switch {
	case e.Type == trace.ToolCall:
		v.asked = nil
		v.number = 0
		if v.numbered {
			v.number = e.Number
		}
		return v.action(e, screenWidth)
	case e.Type != trace.ToolResult || e.Refused:
	case e.Output != "":
		return v.commandEnd(e, screenWidth), ""
	case e.Diff != "":
		return v.change(e.Diff.Lines(), screenWidth), ""
	}
	return "", ""
}

func (v *callView) action(e trace.Event, screenWidth int) (_, headline string) {
	action, _ := trace.Action(e.Workspace, e.Arguments)
	if action == "" {
		return "", ""
	}
	ending := ""
	if v.number > 0 {
		ending = fmt.Sprintf(" #%d", v.number)
	}
	if gjson.GetBytes(e.Arguments, "background").Bool() {
		ending = " &" + ending
	}
	first, _, _ := strings.Cut(action, "\n")
	shown := textutil.Clip(first, longestLine)
	if shown != action {
		shown += " …"
	}
	room := max(screenWidth-1-len(ending), narrowest)
	rows := markedRows(ask.Line{Kind: ask.Action, Text: shown}, room)
	if len(rows) > actionRows {
		rows = rows[:actionRows]
		rows[actionRows-1] = fit(rows[actionRows-1], room-1) + "…"
	} else if len(first) <= longestLine {
		headline = first
	}
	return strings.Join(rows, "\n") + v.palette.Paint(ending, color.Faint) + "\n", headline
}

// commandEnd shows the last lines, and under them the exit code. A job that is still running has none.
func (v *callView) commandEnd(e trace.Event, screenWidth int) string {
	first, output, _ := strings.Cut(e.Output, "\n")
	code, hasEnded := strings.CutPrefix(first, "exitCode: ")
	failed := e.Failed || hasEnded && code != "0"
	status := textutil.Brief(first, longestLine)
	if hasEnded {
		status = locale.Sprintf("exit code %s", textutil.Brief(code, longestLine))
	}
	if hasEnded && e.Failed { // the next line says what stopped it
		var cause string
		cause, output, _ = strings.Cut(output, "\n")
		status += " · " + textutil.Brief(cause, longestLine)
	}
	if e.Took >= time.Second {
		status += " · " + e.Took.Round(time.Second).String()
	}
	count := outputLines
	mark := "·"
	colour := color.Faint
	switch {
	case failed:
		count = failureLines
		mark = "✗"
		colour = color.FgRed
	case hasEnded:
		mark = "✓"
		colour = color.FgGreen
	}
	last, earlier := lastLines(output, count)
	var out strings.Builder
	if earlier > 0 {
		out.WriteString(v.fold(locale.Sprintf("earlier lines: %d", earlier), screenWidth))
	}
	for _, line := range last {
		out.WriteString(outputRows(line, screenWidth) + "\n")
	}
	for i, row := range Wrap(status, max(screenWidth-5, narrowest)) {
		if i > 0 {
			mark = " "
		}
		out.WriteString(v.palette.Paint("  "+mark+" "+row, colour) + "\n")
	}
	return out.String()
}

// lastLines returns up to count lines from the end of text, and how many come before them.
func lastLines(text string, count int) (last []string, earlier int) {
	text = strings.TrimRight(text, " \r\n")
	if text == "" {
		return nil, 0
	}
	lines := strings.Split(text, "\n")
	earlier = max(len(lines)-count, 0)
	return lines[earlier:], earlier
}

// outputRows wraps a line of a command's output, since an error's point is often at its end.
func outputRows(line string, screenWidth int) string {
	room := max(screenWidth-2, narrowest)
	line = textutil.Clip(strings.TrimSuffix(line, "\r"), 4*(lineRows+1)*room)
	rows := markedRows(ask.Line{Kind: ask.Quoted, Text: line}, room)
	if len(rows) > lineRows {
		rows = rows[:lineRows]
		rows[lineRows-1] = fit(rows[lineRows-1], room-1) + "…"
	}
	return strings.Join(rows, "\n")
}

// outputRow returns a line of a command's output as one safe row. It leaves a column spare, for the terminals
// that draw the mark wide.
func outputRow(line string, screenWidth int) string {
	line = textutil.Safe(textutil.Clip(strings.TrimSuffix(line, "\r"), 4*screenWidth))
	return cut(ask.Quoted.Mark()+strings.ReplaceAll(line, "\t", "    "), max(screenWidth-2, narrowest))
}

func (v *callView) change(lines []ask.Line, screenWidth int) string {
	if len(v.asked) > 0 && slices.Equal(changed(lines), v.asked) {
		return ""
	}
	var out strings.Builder
	rows := 0
	for i, line := range lines {
		if rows >= diffRows && i < len(lines)-1 {
			return out.String() + v.fold(locale.Sprintf("more lines: %d", len(lines)-i), screenWidth)
		}
		if len(line.Text) > longestLine {
			line.Text = textutil.Clip(line.Text, longestLine) + "…"
		}
		drawn := drawLines([]ask.Line{line}, screenWidth, v.palette)
		rows += strings.Count(drawn, "\n")
		out.WriteString(drawn)
	}
	return out.String()
}

// fold stands for lines that are left out, and says how to see them.
func (v *callView) fold(text string, screenWidth int) string {
	if v.number > 0 {
		text += fmt.Sprintf(" · /show %d", v.number)
	}
	return drawLines([]ask.Line{{Kind: ask.Remark, Text: text}}, screenWidth, v.palette)
}

// question returns the lines of a question that are not on the screen already, and notes its diff.
func (v *callView) question(lines []ask.Line) []ask.Line {
	v.asked = changed(lines)
	shown := ask.Line{Kind: ask.Action, Text: v.headline}
	v.headline = ""
	at := slices.Index(lines, shown)
	if at < 0 {
		return lines
	}
	rest := lines[at+1:]
	goesOn := len(rest) > 0 && rest[0].Kind == ask.Quoted && rest[0].Number == 0
	if goesOn && at > 0 { // a reason would stand between the command's lines
		return lines
	}
	return slices.Delete(slices.Clone(lines), at, at+1)
}

func changed(lines []ask.Line) (changes []ask.Line) {
	for _, line := range lines {
		if line.Kind == ask.Added || line.Kind == ask.Removed {
			changes = append(changes, ask.Line{Kind: line.Kind, Text: strings.TrimSuffix(line.Text, "\r")})
		}
	}
	return changes
}

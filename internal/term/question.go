package term

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/fatih/color"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const reasonHelp = "To tell the model why not: n REASON"

// answerRoom is the columns that a prompt leaves for the answer.
const answerRoom = 4

// longWait is how long after their last line users may have turned to something else.
const longWait = 10 * time.Second

func (t *Terminal) ask(ctx context.Context, q ask.Question) (string, error) {
	select {
	case t.asking <- struct{}{}:
		defer func() { <-t.asking }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	request := lineRequest{secret: q.Secret, fresh: true}
	q.Lines = t.announce(q.Lines)
	intro := t.introduce(q)
	for {
		rows := promptRows(q, width(t.editor().out), t.Screen.errPalette)
		request.prompt = rows[len(rows)-1]
		request.intro = intro + strings.TrimSuffix(strings.Join(rows, "\n"), request.prompt)
		line, err := t.editor().read(ctx, request)
		if errors.Is(err, ErrInterrupt) {
			t.mu.Lock()
			t.interrupt()
			t.mu.Unlock()
			return "", context.Canceled
		}
		if err != nil || q.Choices == nil {
			return line.Text, err
		}
		if answer, ok := q.Match(line.Text); ok {
			return answer, nil
		}
		help := locale.T("Answer with one of the letters; Enter alone is no.") + "\n"
		if q.TakesReason {
			help += locale.T(reasonHelp) + "\n"
		}
		intro = wrapNotice(help, width(t.editor().out))
		request.fresh = false
	}
}

// announce rings the bell after a long wait, and returns the lines of a question that are yet to be shown.
func (t *Terminal) announce(lines []ask.Line) []ask.Line {
	s := t.Screen
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.attended) >= longWait {
		_, _ = s.err.Write([]byte("\a"))
	}
	s.spinner.command.began = time.Time{} // its time starts after the answer
	return s.calls.question(lines)
}

// introduce returns what is shown above the prompt of q. The first question that takes a reason says so.
func (t *Terminal) introduce(q ask.Question) (intro string) {
	screenWidth := width(t.editor().out)
	switch {
	case q.Lines != nil:
		intro = drawLines(q.Lines, screenWidth, t.Screen.errPalette)
	case q.Text != "":
		intro = wrapNotice(strings.ReplaceAll(textutil.Visible(q.Text), "\n", "\n"+noticeIndent), screenWidth) + "\n"
	}
	if q.TakesReason && !t.toldOfReason {
		t.toldOfReason = true
		intro += t.Screen.errPalette.Paint(wrapNotice(locale.T(reasonHelp), screenWidth), color.Faint) + "\n"
	}
	return intro
}

// promptRows lays out the prompt of q with each choice whole. The answer is typed on the last row.
func promptRows(q ask.Question, screenWidth int, palette trace.Palette) []string {
	room := max(screenWidth-answerRoom, narrowest)
	prompt := textutil.Visible(textutil.Brief(locale.T(q.Prompt), 60))
	rows := fillRows(unbreakables(prompt), room)
	for i, row := range rows {
		rows[i] = palette.Paint(row, color.Bold)
	}
	last := len(rows) - 1
	pieces := []string{rows[last] + " "}
	for i, choice := range q.Choices {
		ending := "  "
		if i == len(q.Choices)-1 {
			ending = ": "
		}
		pieces = append(pieces, "["+choice.Key+"] "+locale.T(choice.Label)+ending)
	}
	return append(rows[:last], fillRows(pieces, room)...)
}

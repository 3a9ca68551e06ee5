package repl

import (
	"context"
	"errors"
	"strings"

	"github.com/fatih/color"

	"agentchat/internal/ask"
	"agentchat/internal/locale"
	"agentchat/internal/textutil"
)

func (t *Terminal) ask(ctx context.Context, q ask.Question) (string, error) {
	select {
	case t.asking <- struct{}{}:
		defer func() { <-t.asking }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	var labels []string
	for _, choice := range q.Choices {
		labels = append(labels, "["+choice.Key+"] "+locale.T(choice.Label))
	}
	prompt := textutil.Visible(textutil.Brief(locale.T(q.Prompt), 60))
	request := lineRequest{prompt: t.Screen.errPalette.Paint(prompt, color.Bold) + " ", secret: q.Secret, fresh: true}
	if labels != nil {
		request.prompt += strings.Join(labels, "  ") + ": "
	}
	if q.Text != "" {
		request.intro = strings.ReplaceAll(textutil.Visible(q.Text), "\n", "\n  ") + "\n"
	}
	if q.Lines != nil {
		request.intro = drawLines(q.Lines, width(t.editor().out), t.Screen.errPalette)
	}
	for {
		line, err := t.editor().read(ctx, request)
		if errors.Is(err, errInterrupt) {
			t.mu.Lock()
			t.interrupt()
			t.mu.Unlock()
			return "", context.Canceled
		}
		if err != nil || q.Choices == nil {
			return line.text, err
		}
		if answer, ok := q.Match(line.text); ok {
			return answer, nil
		}
		request.intro = locale.T("Answer with one of the letters; Enter alone is no.") + "\n"
		if q.TakesReason {
			request.intro += locale.T("To tell the model why not: n REASON") + "\n"
		}
		request.fresh = false
	}
}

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
		typed := strings.ToLower(strings.TrimSpace(line.text))
		for _, choice := range q.Choices {
			firstWord, _, _ := strings.Cut(choice.Label, " ")
			byDefault := typed == "" && choice == ask.No
			if typed == choice.Key || typed == firstWord || byDefault {
				return choice.Key, nil
			}
		}
		request.intro = "Answer with one of the letters; Enter alone is no.\n"
		request.fresh = false
	}
}

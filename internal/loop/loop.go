// Package loop runs a turn: ask the model, run the tools it calls, and ask again until it answers.
package loop

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"agentchat/internal/fault"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// ErrOverflow is wrapped by a Model's error when the request did not fit the context window.
var ErrOverflow = errors.New("the request does not fit the model's context window")

// maxShrinks is how often one request is cut down and sent again.
const maxShrinks = 5

// A Request is what a Model replies to.
type Request struct {
	System     string
	Messages   []*Message
	Tools      []*tools.Tool
	ToolChoice string // "", "auto", "none", "required" or a tool's name
}

// A Model writes the next assistant message, and sends its text to events as it arrives.
type Model interface {
	Reply(ctx context.Context, request Request, events trace.Sink) (*Message, error)
}

// A Budget chooses the tools to show the model.
type Budget interface {
	Offer(ctx context.Context, messages []*Message) ([]*tools.Tool, error)
}

// An Executor runs the calls of one reply. It yields a result for every call, in order, even if ctx ends.
type Executor interface {
	RunAll(ctx context.Context, calls []Call) iter.Seq2[Call, tools.Result]
}

// A History is the conversation, as far as the model is shown it.
type History interface {
	Add(*Message)
	Messages() []*Message
	// Fit shortens the conversation if, with reserved bytes of other content, it nears the end of the
	// window, or if the endpoint said that it overflowed. It reports whether anything changed.
	Fit(ctx context.Context, reserved int, overflowed bool) bool
}

// A Loop runs turns, one at a time.
type Loop struct {
	Model      Model
	Budget     Budget
	Executor   Executor
	History    History
	Events     trace.Sink
	System     func() string
	MaxSteps   int
	ToolChoice string // for the first request of a turn; forcing every one would never end
}

// Turn answers the last message of the history.
func (l *Loop) Turn(ctx context.Context) (answer string, err error) {
	began := time.Now()
	end := trace.Event{Type: trace.TurnEnd}
	defer func() {
		end.Text = answer
		end.Failed = err != nil
		end.Millis = time.Since(began).Milliseconds()
		l.Events(end)
	}()
	for end.Step < l.MaxSteps {
		end.Step++
		reply, err := l.ask(ctx, end.Step)
		if err != nil {
			return "", err
		}
		end.Usage = end.Usage.Plus(reply.Usage)
		l.History.Add(reply)
		if len(reply.Calls) == 0 {
			return reply.Text, nil
		}
		for call, result := range l.Executor.RunAll(ctx, reply.Calls) {
			l.History.Add(call.Answer(result))
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
	}
	err = fmt.Errorf("no answer after %s", textutil.Count(l.MaxSteps, "model request"))
	return "", fault.WithHint(err, "tell the model to go on, or raise --max-steps")
}

func (l *Loop) ask(ctx context.Context, step int) (*Message, error) {
	offered, err := l.Budget.Offer(ctx, l.History.Messages())
	if err != nil {
		return nil, err
	}
	request := Request{System: l.System(), Tools: offered}
	if step == 1 {
		request.ToolChoice = l.ToolChoice
	}
	reserved := len(request.System)
	for _, tool := range offered {
		reserved += tool.Size()
	}
	l.History.Fit(ctx, reserved, false)
	for shrinks := 0; ; shrinks++ {
		request.Messages = l.History.Messages()
		summary := textutil.Count(len(request.Messages), "message") + ", " + textutil.Count(len(offered), "tool")
		l.Events(trace.Event{Type: trace.Request, Step: step, Text: summary})
		reply, err := l.Model.Reply(ctx, request, l.Events)
		if !errors.Is(err, ErrOverflow) || shrinks == maxShrinks {
			return reply, err
		}
		shrunk := l.History.Fit(ctx, reserved, true)
		if !shrunk {
			return reply, err
		}
	}
}

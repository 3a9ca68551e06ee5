// Package loop runs a turn: ask the model, run the tools it calls, and ask again until it answers.
package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// ErrOverflow is wrapped by a Model's error when the request did not fit the context window.
var ErrOverflow = errors.New("the request does not fit the model's context window")

// ErrNoAnswer is wrapped by the error of a turn that used up its requests.
var ErrNoAnswer = errors.New("no answer")

// maxShrinks is how often one request is cut down and sent again.
const maxShrinks = 8

// maxCutCalls is how many replies of a turn may run out of tokens in their calls, and be asked for again.
const maxCutCalls = 2

// A Request is what a Model replies to.
type Request struct {
	System     string
	Messages   []*Message
	Tools      []*tools.Tool
	ToolChoice string // "", "auto", "none", "required" or a tool's name
	IsLast     bool   // the turn ends after this reply, or has to ask whether it may go on
	// Knows, if set, reports whether a call of that name would find its tool, which may not be among Tools.
	Knows func(name string) bool
	// Briefed are the tools that Messages describe, beside Tools.
	Briefed []*tools.Tool
	// Described, unless nil, are the only Tools to describe where they are written into the prompt.
	Described  []*tools.Tool
	Constraint *Constraint // nil leaves the reply free
}

// A Constraint holds a reply to one call, which is written as {"tool": NAME, "arguments": {…}}.
type Constraint struct {
	Schema    string         // of the reply, in JSON
	Answer    string         // the name of the choice that is no tool: its "text" answers the user
	Decline   string         // the name of another such choice, for what cannot be done
	Rules     string         // follow the tools in the prompt
	Reminders map[int]string // follow the Messages at those places
}

// A Model writes the next assistant message, and sends its text to events as it arrives.
// A message that did not end normally is no error of Reply's: it has an Ending, and each of its calls a Problem.
type Model interface {
	Reply(ctx context.Context, request Request, events trace.Sink) (*Message, error)
}

// A Budget chooses the tools to show the model.
type Budget interface {
	Offer(ctx context.Context, messages []*Message) ([]*tools.Tool, error)
	// Shrink makes the next offer smaller than the last, and reports whether it could.
	Shrink() bool
}

// An Executor runs the calls of one reply.
type Executor interface {
	// Repair mends the model's slips in calls.
	Repair(ctx context.Context, calls []Call)
	// RunAll yields a result for every call, in order, even if ctx ends.
	RunAll(ctx context.Context, calls []Call) iter.Seq2[Call, tools.Result]
	// Err says why the turn must end, if it must.
	Err() error
}

// A History is the conversation, as far as the model is shown it.
type History interface {
	Add(*Message)
	Messages() []*Message
	// Fit shortens the conversation if, with reserved bytes of other content, it nears the end of the
	// window, or if the endpoint said that it overflowed. It reports whether anything changed.
	Fit(ctx context.Context, reserved int, overflowed bool) bool
	// Unfit takes back what Fit has done since the last Add, because the request got no reply.
	Unfit()
}

// A Loop runs turns, one at a time.
type Loop struct {
	Model      Model
	Budget     Budget
	Executor   Executor
	History    History
	Events     trace.Sink
	System     func() string
	ToolSize   func(*tools.Tool) int // as the model is sent it; nil for its whole definition
	MaxSteps   int
	ToolChoice string // for the first request of a turn; forcing every one would never end
	// Steering, if set, drains the queue of what the user has written since the last request.
	// It returns nil if that is empty.
	Steering func(context.Context) *Message
	// GoOn, if set, is asked after every MaxSteps requests whether the turn may have as many again.
	GoOn func(ctx context.Context, steps int) bool
	// Extend, if set, makes a request begin as the last one did, and has the history tell what is new.
	Extend func(Request) Request
	// Knows, if set, answers for Request.Knows.
	Knows func(ctx context.Context, name string) bool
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
	cutCalls := 0
	for l.mayAsk(ctx, end.Step) {
		if end.Step > 0 {
			l.steer(ctx)
		}
		end.Step++
		reply, err := l.ask(ctx, end.Step)
		if err != nil {
			l.History.Unfit()
			return "", err
		}
		end.Usage = end.Usage.Plus(reply.Usage)
		l.Executor.Repair(ctx, reply.Calls) // first, so that the chat holds the calls as they ran
		l.History.Add(reply)
		if len(reply.Calls) == 0 && reply.Ending == Complete {
			return reply.Text, nil
		}
		for call, result := range l.Executor.RunAll(ctx, reply.Calls) {
			l.History.Add(call.Answer(result))
		}
		if err := cmp.Or(ctx.Err(), l.Executor.Err()); err != nil {
			return "", err
		}
		if reply.Ending == TooLong && len(reply.Calls) > 0 && cutCalls < maxCutCalls {
			cutCalls++
			l.Events.Report(trace.Warning, reply.Ending.Err())
		} else if reply.Ending != Complete {
			return "", reply.Ending.Err()
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	err = fmt.Errorf("%w after %s", ErrNoAnswer, textutil.Count(end.Step, "model request"))
	return "", fault.WithHint(err, "tell the model to go on, or raise --max-steps")
}

// mayAsk reports whether a turn that has made so many requests may make another.
func (l *Loop) mayAsk(ctx context.Context, steps int) bool {
	if l.MaxSteps <= 0 {
		return false
	}
	if steps == 0 || steps%l.MaxSteps != 0 {
		return true
	}
	return l.GoOn != nil && l.GoOn(ctx, steps)
}

// ask gets the next reply. A request that overflows is made smaller and sent again.
func (l *Loop) ask(ctx context.Context, step int) (*Message, error) {
	for shrinks := 0; ; shrinks++ {
		offered, err := l.Budget.Offer(ctx, l.History.Messages())
		if err != nil {
			return nil, err
		}
		request := Request{System: l.System(), Tools: offered}
		if l.Knows != nil {
			request.Knows = func(name string) bool { return l.Knows(ctx, name) }
		}
		request.IsLast = step > 1 && step%l.MaxSteps == 0
		if step == 1 {
			request.ToolChoice = l.ToolChoice
		}
		wanted := request
		request = l.extend(wanted)
		if shrinks == 0 && l.History.Fit(ctx, l.reserved(request), false) {
			request = l.extend(wanted) // a cut takes the briefings with it
		}
		request.Messages = l.History.Messages()
		summary := textutil.Count(len(request.Messages), "message") + ", " + textutil.Count(len(request.Tools), "tool")
		l.Events(trace.Event{Type: trace.Request, Step: step, Text: summary})
		reply, err := l.reply(ctx, request)
		if !errors.Is(err, ErrOverflow) || shrinks == maxShrinks || !l.shrink(ctx, request) {
			return reply, err
		}
	}
}

func (l *Loop) extend(request Request) Request {
	if l.Extend == nil {
		return request
	}
	return l.Extend(request)
}

// steer runs only once every call has its result, since nothing may come between those.
func (l *Loop) steer(ctx context.Context) {
	if l.Steering == nil {
		return
	}
	if message := l.Steering(ctx); message != nil {
		l.History.Add(message)
	}
}

// reply sends one request. If that is cancelled, the history keeps the text that had come.
func (l *Loop) reply(ctx context.Context, request Request) (*Message, error) {
	var text strings.Builder
	reply, err := l.Model.Reply(ctx, request, func(e trace.Event) {
		switch e.Type {
		case trace.Text:
			text.WriteString(e.Text)
		case trace.Retry:
			text.Reset()
		}
		l.Events(e)
	})
	if err != nil && ctx.Err() != nil && strings.TrimSpace(text.String()) != "" {
		l.History.Add(&Message{Role: Assistant, Text: text.String(), Ending: Cancelled})
	}
	return reply, err
}

// shrink cuts the larger of the tools and the messages or, if that cannot be cut, the other.
func (l *Loop) shrink(ctx context.Context, request Request) bool {
	size := 0
	for _, m := range request.Messages {
		size += m.Size()
	}
	hasImages := slices.ContainsFunc(request.Messages, func(m *Message) bool { return len(m.AllImages()) > 0 })
	if l.reserved(request) > size && !hasImages && l.Budget.Shrink() {
		return true
	}
	return l.History.Fit(ctx, l.reserved(request), true) || l.Budget.Shrink()
}

// reserved is how many bytes of request are not messages.
func (l *Loop) reserved(request Request) int {
	size := len(request.System)
	for _, tool := range request.Tools {
		size += tools.Measure(l.ToolSize, tool)
	}
	return size
}

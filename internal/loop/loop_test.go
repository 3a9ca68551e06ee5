package loop

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"

	"agentchat/internal/base/fault"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A script is a Model, a Budget, an Executor and a History. Its replies are "call", "overflow", "fail" or an answer; the last repeats.
type script struct {
	replies  []string
	requests []Request
	messages []*Message
	running  func() // called in each tool call
	end      trace.Event
	ending   Ending // of every reply
	unfits   int
}

func (s *script) Reply(_ context.Context, request Request, _ trace.Sink) (*Message, error) {
	next := s.replies[min(len(s.requests), len(s.replies)-1)]
	s.requests = append(s.requests, request)
	reply := &Message{Role: Assistant, Text: next, Ending: s.ending, Usage: trace.Usage{Input: 10, Output: 1}}
	switch next {
	case "overflow":
		return nil, fmt.Errorf("too long: %w", ErrOverflow)
	case "fail":
		return nil, errors.New("no route")
	case "call":
		reply.Calls = []Call{{ID: "a"}, {ID: "b"}}
	}
	return reply, nil
}

func (s *script) Offer(context.Context, []*Message) ([]*tools.Tool, error) {
	return []*tools.Tool{{Name: "add"}}, nil
}

func (s *script) RunAll(ctx context.Context, calls []Call) iter.Seq2[Call, tools.Result] {
	return func(yield func(Call, tools.Result) bool) {
		for _, call := range calls {
			result := tools.Result{}
			if ctx.Err() != nil {
				result = tools.Failf("cancelled")
			} else if s.running != nil {
				s.running()
			}
			if !yield(call, result) {
				return
			}
		}
	}
}

func (s *script) Add(m *Message)       { s.messages = append(s.messages, m) }
func (s *script) Messages() []*Message { return s.messages }

func (s *script) Unfit() { s.unfits++ }

func (s *script) Fit(_ context.Context, _ int, overflowed bool) bool {
	if !overflowed || len(s.messages) == 1 {
		return false
	}
	s.messages = s.messages[1:]
	return true
}

// turn runs one turn of at most three steps, after the given number of user messages.
func (s *script) turn(ctx context.Context, messages int) (string, error) {
	for range messages {
		s.Add(&Message{Role: User, Text: "go"})
	}
	l := Loop{Model: s, Budget: s, Executor: s, History: s, MaxSteps: 3, ToolChoice: "required",
		System: func() string { return "Be brief." }, Events: func(e trace.Event) { s.end = e }}
	return l.Turn(ctx)
}

func (s *script) transcript() string {
	var lines []string
	for _, m := range s.messages {
		lines = append(lines, strings.TrimSpace(m.CallID+" "+m.Text+fmt.Sprint(m.Contents())))
	}
	return strings.Join(lines, "|")
}

func TestATurnRunsCallsUntilTheAnswer(t *testing.T) {
	s := &script{replies: []string{"call", "four"}}
	answer, err := s.turn(t.Context(), 1)
	if answer != "four" || err != nil || s.transcript() != "go[]|call[]|a []|b []|four[]" {
		t.Fatalf("got %q, %v after %s", answer, err, s.transcript())
	}
	if first, second := s.requests[0], s.requests[1]; first.ToolChoice != "required" || second.ToolChoice != "" ||
		second.System != "Be brief." || len(second.Messages) != 4 || len(second.Tools) != 1 {
		t.Errorf("the requests were %+v", s.requests)
	}
	if e := s.end; e.Type != trace.TurnEnd || e.Step != 2 || e.Text != "four" || e.Failed || e.Usage != (trace.Usage{Input: 20, Output: 2}) {
		t.Errorf("the turn ended with %+v", e)
	}
}

func TestATurnThatFails(t *testing.T) {
	for name, c := range map[string]struct {
		reply              string
		messages, requests int
		want, last         string
	}{
		"step limit":        {"call", 1, 3, "--max-steps", "b []"},
		"model error":       {"fail", 2, 1, "no route", "go[]"},
		"nothing to shrink": {"overflow", 1, 1, "context window", "go[]"},
		"never fits":        {"overflow", 20, 1 + maxShrinks, "context window", "go[]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{replies: []string{c.reply}}
			_, err := s.turn(t.Context(), c.messages)
			if err == nil || !strings.Contains(fault.Explain(err), c.want) || len(s.requests) != c.requests || !s.end.Failed || !strings.HasSuffix(s.transcript(), c.last) {
				t.Errorf("got %v after %d requests and %s", err, len(s.requests), s.transcript())
			}
		})
	}
}

func TestAnOverflowIsShrunkAndCostsNoStep(t *testing.T) {
	s := &script{replies: []string{"overflow", "overflow", "overflow", "four"}}
	answer, err := s.turn(t.Context(), 5)
	if last := s.requests[len(s.requests)-1]; answer != "four" || len(last.Messages) != 2 || last.ToolChoice != "required" || s.end.Step != 1 {
		t.Errorf("got %q, %v at step %d from %+v", answer, err, s.end.Step, last)
	}
}

func TestCancelLeavesEveryCallAnswered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := &script{replies: []string{"call"}, running: cancel}
	if _, err := s.turn(ctx, 1); !errors.Is(err, context.Canceled) || s.transcript() != "go[]|call[]|a []|b [cancelled]" {
		t.Errorf("got %v after %s", err, s.transcript())
	}
}

func (*script) Shrink() bool                   { return false }
func (*script) Repair(context.Context, []Call) {}
func (*script) Err() error                     { return nil }

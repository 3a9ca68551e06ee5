package loop

import (
	"context"
	"testing"

	"agentchat/internal/trace"
)

// A cancelledModel writes a little, starts again, and is then cancelled.
type cancelledModel struct{ cancel func() }

func (m cancelledModel) Reply(ctx context.Context, _ Request, events trace.Sink) (*Message, error) {
	events.Sayf(trace.Text, "lost")
	events.Sayf(trace.Retry, "the stream broke")
	events.Sayf(trace.Text, "It has shi")
	m.cancel()
	return nil, ctx.Err()
}

func TestACancelledReplyKeepsItsText(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := &script{}
	l := Loop{Model: cancelledModel{cancel}, Budget: s, Executor: s, History: s, MaxSteps: 1,
		System: func() string { return "" }, Events: trace.Discard}
	_, err := l.Turn(ctx)
	if err == nil || len(s.messages) != 1 || s.messages[0].Text != "It has shi" || s.messages[0].Ending != Cancelled {
		t.Errorf("got %v and %q", err, s.transcript())
	}
}

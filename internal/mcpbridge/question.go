package mcpbridge

import (
	"context"
	"slices"
	"sync"

	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A questionQueue lets each Caller have one form or login open at a time, across all servers.
type questionQueue struct {
	open sync.Map // *tools.Caller → a channel that is closed when its question is over
}

// run waits until caller has no other question open, and then runs ask.
func (q *questionQueue) run(ctx context.Context, caller *tools.Caller, ask func() error) error {
	if caller != nil && caller.ManyQuestions {
		return ask()
	}
	over := make(chan struct{})
	for ctx.Err() == nil {
		earlier, busy := q.open.LoadOrStore(caller, over)
		if !busy {
			defer close(over)
			defer q.open.Delete(caller)
			return ask()
		}
		select {
		case <-earlier.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// routeQuestion runs answer for the Caller whose call caused the question that came with request.
// The call's timeouts stand still meanwhile, and answer's context ends when the call does.
func (q *answerer) routeQuestion(request context.Context, answer func(context.Context, tools.Caller) error) error {
	s := q.server
	calls, err := s.requester.calls.behindQuestion(request)
	if err != nil {
		s.options.Events.Sayf(trace.Warning, "declined a question from %s: %v", s.Name(), err)
		return err
	}
	for _, call := range calls {
		resume := timeout.Pause(call.ctx)
		defer resume()
	}
	carrier := calls[0]
	for _, call := range slices.Backward(calls) { // the likeliest cause is the newest that has no question open
		if call.asking.CompareAndSwap(false, true) {
			defer call.asking.Store(false)
			carrier = call
			break
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(carrier.ctx))
	defer cancel()
	go func() { // any of the calls may be the one that waits for the answer
		for _, call := range calls {
			<-call.ctx.Done()
		}
		cancel()
	}()
	caller := calls[0].caller
	defer s.requester.calls.noteQuestion(caller, cancel)()
	return q.queue.run(ctx, caller, func() error {
		if len(calls) == 1 && calls[0].ctx.Err() != nil {
			return errNoCall
		}
		return answer(ctx, s.withDefaults(caller))
	})
}

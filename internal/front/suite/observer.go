package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// An observer takes the user's place in one run of a test case: it notes what happens, and answers the servers.
type observer struct {
	show     trace.Sink
	useModel func(context.Context, *tools.Server, tools.Sampling) (string, string, error)

	mu      sync.Mutex
	answers []Answer // those that are left
	seen    Observation
	open    []openCall
	notes   []Note // of the turn under way
	earlier int    // how many calls the turns before it made
}

// An openCall is yet to finish.
type openCall struct {
	id       string
	position int // among the calls
}

func (o *observer) caller() tools.Caller {
	return tools.Caller{Events: o.event, Finished: o.finished, Form: o.form, BadResult: o.mistake, Sample: o.sample}
}

func (o *observer) sample(ctx context.Context, from *tools.Server, request tools.Sampling) (string, string, error) {
	answer, found := o.nextAnswer()
	switch {
	case !found:
		return o.useModel(ctx, from, request)
	case answer.IsText():
		return answer.Text, "agentchat-test", nil
	case !answer.Decline:
		o.mistake(from.Name + " made a sampling request, and the next of the answers is a map, not text")
	}
	return "", "", errors.New("the user did not allow sampling")
}

func (o *observer) event(e trace.Event) {
	o.mu.Lock()
	switch e.Type {
	case trace.Request:
		o.seen.Steps++
	case trace.ToolCall:
		o.open = append(o.open, openCall{e.ID, len(o.seen.Calls)})
		o.seen.Calls = append(o.seen.Calls, NewCall(e.Tool, e.Arguments))
	case trace.Note, trace.Warning, trace.Guard, trace.Error:
		o.notes = append(o.notes, Note{e.Type, e.Text})
	}
	o.mu.Unlock()
	o.show(e)
}

func (o *observer) finished(id string, whole tools.Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.open, func(call openCall) bool { return call.id == id })
	if i >= 0 {
		o.seen.Calls[o.open[i].position].Finish(whole)
		o.open = slices.Delete(o.open, i, i+1)
	}
}

func (o *observer) form(_ context.Context, form tools.Form) tools.FormReply {
	answer, found := o.nextAnswer()
	question := textutil.Brief(form.Message, 200)
	switch {
	case !found:
		o.show.Sayf(trace.Warning, "declined a question from %s, since the case has no answer left: %s",
			form.Server, question)
	case answer.Fields != nil:
		return tools.FormReply{Action: tools.Accept, Fields: answer.Fields}
	case answer.IsText():
		o.mistake(fmt.Sprintf("%s asked %q, and the next of the answers is text, not a map", form.Server, question))
	}
	return tools.FormReply{Action: tools.Decline}
}

func (o *observer) nextAnswer() (answer Answer, found bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.answers) == 0 {
		return answer, false
	}
	answer = o.answers[0]
	o.answers = o.answers[1:]
	return answer, true
}

// checkAnswersUsed fails a run in which a server never asked what the case answers, such as "Are you sure?".
func (o *observer) checkAnswersUsed() {
	o.mu.Lock()
	left := len(o.answers)
	o.mu.Unlock()
	if left > 0 {
		o.mistake("a question was never asked: the case has " + textutil.Count(left, "answer") + " left")
	}
}

func (o *observer) mistake(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seen.Mistakes = append(o.seen.Mistakes, text)
}

// performed notes what a case did in place of a tool's call. It comes before the calls that it led to.
func (o *observer) performed(name string, args json.RawMessage, result tools.Result, err error) {
	if err != nil {
		result = tools.Failf("%v", err).WithOutcome(result.Outcome)
	}
	call := NewCall(name, args)
	call.Finish(result)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seen.Calls = slices.Insert(o.seen.Calls, 0, call)
}

func (o *observer) answered(prompt, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seen.Answer = text
	calls := slices.Clone(o.seen.Calls[o.earlier:])
	o.seen.Turns = append(o.seen.Turns, Turn{Prompt: prompt, Calls: calls, Notes: o.notes, Answer: text})
	o.earlier = len(o.seen.Calls)
	o.notes = nil
}

func (o *observer) observation() Observation {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.seen
}

package model

import (
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
)

// progress is how a turn has gone so far. Constrained calls steer a small model by it.
type progress struct {
	offered  []*tools.Tool
	question string
	steering string               // the latest line that the user added to it
	calls    map[string]loop.Call // by id
	seen     map[outcome]bool

	repeats      int         // calls that an earlier one had matched in arguments and result
	justRepeated string      // the tool of the latest call, if that was one
	justFailed   bool        // the latest call failed
	unfinished   *tools.Tool // a write that failed, if none has worked since
	mustLook     bool        // it was the latest call
}

type outcome struct{ name, args, result string }

func newProgress(offered []*tools.Tool) *progress {
	return &progress{offered: offered, calls: map[string]loop.Call{}, seen: map[outcome]bool{}}
}

func progressOf(request loop.Request) *progress {
	p := newProgress(request.Tools)
	for _, m := range request.Messages {
		p.add(m)
	}
	return p
}

func (p *progress) add(m *loop.Message) {
	if m.Role == loop.User {
		question := p.question
		*p = *newProgress(p.offered)
		p.question = m.Text
		if m.Steering && question != "" {
			p.question = question
			p.steering = m.Text
		}
	}
	for _, call := range m.Calls {
		p.calls[call.ID] = call
	}
	if m.Result == nil {
		return
	}
	call := p.calls[m.CallID]
	now := outcome{call.Name, string(call.Args), string(m.Result.Structured) + m.Result.Text}
	p.justRepeated = ""
	if p.seen[now] {
		p.repeats++
		p.justRepeated = call.Name
	}
	p.seen[now] = true

	mayHaveWorked := m.Result.Outcome == tools.Unknown // as after a timeout
	p.justFailed = m.Result.Failed && !m.Result.Refused && !mayHaveWorked
	p.mustLook = false
	if tool := findTool(p.offered, call.Name); tool != nil && !tool.ReadOnly {
		p.unfinished = nil
		p.mustLook = p.justFailed
		if p.justFailed {
			p.unfinished = tool
		}
	}
}

// forgetRepeats makes a repeated call count as any other, which a job that polls needs.
func (p *progress) forgetRepeats() {
	p.repeats = 0
	p.justRepeated = ""
}

// reminder follows each result, since a small model soon loses sight of what it was asked, and of what failed.
func (p *progress) reminder() string {
	next := "If that is now done or can be answered, call " + answerName(p.offered) + ". "
	next += "Otherwise do the part that is left."
	switch {
	case p.mustLook:
		next = "That call failed and changed nothing. Look at what is there first."
	case p.justFailed:
		next = "That call failed, and would fail again. Use other arguments or another tool."
	case p.unfinished != nil:
		next = "The change is not made yet. Make it now, using what you have just seen."
	}
	const longest = 300 // characters
	request := "My request was: " + textutil.Brief(p.question, longest)
	if p.steering != "" {
		request += "\nThen I added: " + textutil.Brief(p.steering, longest)
	}
	return request + "\n" + next
}

// isInTrouble reports whether the model should think before its next call. That is too slow to ask for always.
func (p *progress) isInTrouble() bool {
	return p.justFailed || p.justRepeated != "" || p.unfinished != nil
}

// narrow keeps a model from going round in circles, by what it may call next. The prompt, and so its cache, stays.
func (p *progress) narrow(callable []*tools.Tool) []*tools.Tool {
	const maxRepeats = 2
	if p.repeats >= maxRepeats {
		return nil
	}
	callable = slices.DeleteFunc(callable, func(tool *tools.Tool) bool { return tool.Name == p.justRepeated })
	if !p.mustLook {
		return callable
	}
	lookups := slices.DeleteFunc(slices.Clone(callable), func(tool *tools.Tool) bool {
		return !tool.ReadOnly || tool.Origin() != p.unfinished.Origin()
	})
	if len(lookups) == 0 {
		return callable
	}
	return lookups
}

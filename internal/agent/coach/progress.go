package coach

import (
	"slices"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/repeat"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// How often a turn may go wrong in one way before the model's choices are cut.
const (
	maxRepeats  = 2
	maxPolls    = 10
	maxFailures = 2
)

// progress is how a turn has gone so far. It rests on the messages alone, so a reminder never changes once it is sent.
type progress struct {
	offered  []*tools.Tool
	question string
	steering string               // the latest line that the user added to it
	calls    map[string]loop.Call // by id
	past     repeat.Detector

	latest       *tools.Tool // of the latest call; nil if it is not offered
	repeats      int         // calls that could bring nothing new
	polls        int         // repeats that may be waiting for a change
	justRepeated bool
	justFailed   bool
	failures     map[string]int // of each tool, since a write last worked
	unfinished   bool           // a write has failed, and none has worked since
	hasWritten   bool
	hasRead      map[string]bool // by server, in the whole chat
}

func newProgress(offered []*tools.Tool) *progress {
	return &progress{
		offered: offered, calls: map[string]loop.Call{}, failures: map[string]int{}, hasRead: map[string]bool{},
	}
}

// learn takes in the tools that m describes. Until then they do not count, or earlier reminders would change.
func (p *progress) learn(m *loop.Message, briefed []*tools.Tool) {
	for _, briefing := range m.Briefings {
		for _, shown := range briefing.Tools {
			if tool := tools.Find(briefed, shown.Name); tool != nil && tools.Find(p.offered, tool.Name) == nil {
				p.offered = append(p.offered, tool)
			}
		}
	}
}

func (p *progress) add(m *loop.Message) {
	if m.Role == loop.User {
		question := p.question
		hasRead := p.hasRead
		*p = *newProgress(p.offered)
		p.hasRead = hasRead
		p.question = m.Text
		if m.Steering && question != "" {
			p.question = question
			p.steering = m.Text
		}
	}
	for _, part := range m.Attachments {
		p.noteRead(tools.Find(p.offered, part.LookedWith))
	}
	for _, call := range m.Calls {
		p.calls[call.ID] = call
	}
	if m.Result != nil {
		p.addResult(p.calls[m.CallID], m.Result)
	}
}

func (p *progress) addResult(call loop.Call, result *tools.Result) {
	p.past.Add(call.Name, call.Args, *result)
	p.latest = tools.Find(p.offered, call.Name)
	if !result.Failed {
		p.noteRead(p.latest)
	}
	p.justFailed = result.Failed
	p.justRepeated = p.past.Repeated()
	if p.justRepeated && !result.Failed && mayPoll(p.latest, call) {
		p.justRepeated = false
		p.polls++
	}
	if p.justRepeated {
		p.repeats++
	}
	switch {
	case p.latest == nil:
	case result.Failed:
		p.failures[call.Name]++
		p.unfinished = p.unfinished || !p.latest.ReadOnly
	case !p.latest.ReadOnly:
		p.unfinished = false
		p.hasWritten = true
		clear(p.failures) // it may have cleared the way for them
	}
}

func (p *progress) noteRead(tool *tools.Tool) {
	if tool != nil && tool.ReadOnly && tool.Server != nil {
		p.hasRead[tool.Server.Name] = true
	}
}

// isBlind reports whether tool writes to a server that can show what it has, and has not been asked to. The model may
// only try to add there, once. Files have their own check.
func (p *progress) isBlind(tool *tools.Tool, callable []*tools.Tool) bool {
	if tool.ReadOnly || tool.Server == nil || p.hasRead[tool.Server.Name] || p.hasWritten || hasPath(tool) {
		return false
	}
	isBeside := func(other *tools.Tool) bool {
		return other != nil && other.Server != nil && other.Server.Name == tool.Server.Name
	}
	reads := func(other *tools.Tool) bool {
		needsNothing := !hasPath(other) && len(gjson.GetBytes(other.Schema, "required").Array()) == 0
		return other.ReadOnly && needsNothing && isBeside(other)
	}
	hasFailed := p.justFailed && isBeside(p.latest)
	return (tool.Destructive || hasFailed) && slices.ContainsFunc(callable, reads)
}

func hasPath(tool *tools.Tool) bool {
	return gjson.GetBytes(tool.Schema, "properties."+pathArgument).Exists()
}

// mayPoll reports whether the call could be waiting for something: it is a command, or a read of what is not a file.
func mayPoll(tool *tools.Tool, call loop.Call) bool {
	args := gjson.ParseBytes(call.Args)
	return tool != nil && (args.Get("command").Exists() || tool.ReadOnly && !args.Get(pathArgument).Exists())
}

// isInTrouble reports whether the model should think before its next call. That is too slow to ask for always.
func (p *progress) isInTrouble() bool {
	mayBeStraying := p.hasWritten && p.latest != nil && p.latest.ReadOnly
	return p.justFailed || p.justRepeated || p.unfinished || mayBeStraying
}

func (p *progress) hasCalled(tool *tools.Tool) bool {
	for _, call := range p.calls {
		if call.Name == tool.Name {
			return true
		}
	}
	return false
}

// narrow keeps a model from going round in circles, by what it may call next. The prompt, and so its cache, stays.
func (p *progress) narrow(callable []*tools.Tool, allowRepeats bool) []*tools.Tool {
	if !allowRepeats && (p.repeats >= maxRepeats || p.polls >= maxPolls) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(callable), func(tool *tools.Tool) bool {
		isStuck := tool == p.latest && p.justRepeated && !allowRepeats
		return isStuck || p.isBlind(tool, callable) || p.failures[tool.Name] >= maxFailures && !tool.ReadOnly
	})
}

// reminder follows each result, since a small model soon loses sight of what it was asked, and
// believes that it has done what it has only read.
func (p *progress) reminder() string {
	const longest = 300 // characters
	text := "My request was: " + textutil.Brief(p.question, longest) + "\n"
	if p.steering != "" {
		text += "Then I added: " + textutil.Brief(p.steering, longest) + "\n"
	}
	answer := answerName(p.offered)
	decline := declineName(p.offered)
	switch {
	case p.justFailed:
		return text + "That call failed, and would fail again. Use other arguments or another tool. " +
			"If it cannot be done, call " + decline + "."
	case p.unfinished:
		return text + "The change is not made yet. Make it now, using what you have just seen."
	case !p.hasWritten && slices.ContainsFunc(p.offered, func(tool *tools.Tool) bool { return !tool.ReadOnly }):
		text += "Nothing has been changed so far. "
	}
	return text + "If that is now done or can be answered, call " + answer + ". If no tool is made for it, call " +
		decline + ". Otherwise do the part that is left."
}

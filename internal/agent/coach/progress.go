package coach

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent/repeat"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// progress is how a turn has gone so far. It rests on the messages alone, so a reminder never changes once it is sent.
type progress struct {
	offered  []*tools.Tool
	question string
	steering string               // the latest line that the user added to it
	calls    map[string]loop.Call // by id
	past     repeat.Detector

	latest       *tools.Tool // of the latest call; nil if it is not offered
	latestArgs   json.RawMessage
	takenBack    []string // the tools of the attempts since then
	repeats      int      // calls that could bring nothing new
	polls        int      // repeats that may be waiting for a change
	justRepeated bool
	justFailed   bool
	failures     map[string]int // of each tool, since a write last worked
	unfinished   bool           // a write has failed, and none has worked since
	hasWritten   bool
	wantedWrite  bool // in an attempt that was taken back
	wasShownText bool // of a file, with the request
	batch        batch
	hasRead      map[string]bool // by server, in the whole chat
	knowsText    bool            // of any file, in the whole chat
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
		before := *p
		*p = *newProgress(p.offered)
		p.hasRead = before.hasRead
		p.knowsText = before.knowsText
		p.batch.untouched = before.batch.untouched
		p.question = m.Text
		if m.Steering && before.question != "" {
			p.question = before.question
			p.steering = m.Text
		}
	}
	for _, part := range m.Attachments {
		p.noteRead(tools.Find(p.offered, part.LookedWith))
		p.wasShownText = p.wasShownText || part.Kind == loop.File
		p.knowsText = p.knowsText || p.wasShownText
		if isLooked(part) && part.Kind == loop.Folder {
			p.batch.see(part.Content.Text)
		}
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
	p.latestArgs = call.Args
	p.takenBack = nil
	p.batch.note = ""
	p.knowsText = p.knowsText || result.Seen != nil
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
		p.batch.add(p.latest, call, p.question)
		clear(p.failures) // it may have cleared the way for them
	}
}

func (p *progress) noteRead(tool *tools.Tool) {
	if tool != nil && tool.ReadOnly && tool.Server != nil {
		p.hasRead[tool.Server.Name] = true
	}
}

// mayPoll reports whether the call could be waiting for something: it is a command, or a read of what is not a file.
func mayPoll(tool *tools.Tool, call loop.Call) bool {
	args := gjson.ParseBytes(call.Args)
	return tool != nil && (args.Get("command").Exists() || tool.ReadOnly && !args.Get(pathArgument).Exists())
}

func (p *progress) hasCalled(tool *tools.Tool) bool {
	for _, call := range p.calls {
		if call.Name == tool.Name {
			return true
		}
	}
	return false
}

// reminder follows each result, since a small model soon loses sight of what it was asked, and
// believes that it has done what it has only read.
func (p *progress) reminder() string {
	const longest = 300 // characters
	text := "My request was: " + textutil.Brief(p.question, longest) + "\n"
	if p.steering != "" {
		text += "Then I added: " + textutil.Brief(p.steering, longest) + "\n"
	}
	if p.justFailed {
		return text + "That call failed, and would fail again."
	}
	return text + p.batch.note + "If that is now done or can be answered, call " + answerName(p.offered) +
		". Otherwise do the part that is left."
}

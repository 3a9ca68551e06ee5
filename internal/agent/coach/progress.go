package coach

import (
	"encoding/json"

	"agentchat/internal/agent/repeat"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

// How often a turn may go wrong in one way before the model's choices are cut.
const (
	maxRepeats  = 2
	maxFailures = 2
)

// progress is how a turn has gone so far. Constrained calls steer a small model by it.
type progress struct {
	offered  []*tools.Tool
	question string
	isFirst  bool                 // no turn came before it
	steering string               // the latest line that the user added to it
	calls    map[string]loop.Call // by id
	past     repeat.Detector

	latest       *tools.Tool // of the latest call; nil if it is not offered
	latestArgs   json.RawMessage
	repeats      int             // calls that an earlier one had matched in arguments and result
	justRepeated bool            // the latest call was one
	justFailed   bool            // the latest call failed
	failure      string          // what it said
	similar      []string        // the paths that it may have meant
	hasWritten   bool            // a write has worked
	failures     map[string]int  // of each write since it last worked
	unfinished   bool            // a write has failed, and none has worked since
	hasLooked    map[string]bool // the origins of the reads that worked
	emptyHanded  int             // searches that found nothing
	justMissed   bool            // the latest call was the first of them, before any read on its server
}

func newProgress(offered []*tools.Tool) *progress {
	return &progress{
		offered:   offered,
		calls:     map[string]loop.Call{},
		failures:  map[string]int{},
		hasLooked: map[string]bool{},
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
		*p = *newProgress(p.offered)
		p.question = m.Text
		p.isFirst = question == ""
		if m.Steering && question != "" {
			p.question = question
			p.steering = m.Text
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
	p.justRepeated = p.past.Repeated()
	if p.justRepeated {
		p.repeats++
	}

	mayHaveWorked := result.Outcome == tools.Unknown // as after a timeout
	p.justFailed = result.Failed && !result.Refused && !mayHaveWorked
	p.failure = result.Text
	p.similar = nil
	p.justMissed = false
	p.latest = tools.Find(p.offered, call.Name)
	p.latestArgs = call.Args
	if p.latest != nil {
		p.similar = result.SimilarPaths
	}
	switch {
	case p.latest == nil:
	case !p.latest.ReadOnly && p.justFailed && !blamesTool(result):
		p.unfinished = true
	case !p.latest.ReadOnly && p.justFailed:
		p.unfinished = true
		p.failures[call.Name]++
	case !p.latest.ReadOnly:
		p.unfinished = false
		p.hasWritten = true
		clear(p.failures) // it may have cleared the way for them
	case foundNothing(p.latest, *result):
		p.emptyHanded++
		p.justMissed = p.emptyHanded == 1 && !p.hasLooked[p.latest.Origin()]
	case !result.Failed:
		p.hasLooked[p.latest.Origin()] = true
	}
}

// blamesTool reports whether a failure speaks for another tool, and not just for a read or another path.
func blamesTool(result *tools.Result) bool {
	return result.Outcome != tools.NotSent && !isMissingError().MatchString(result.Text)
}

// forgetRepeats makes a repeated call count as any other, which a job that polls needs.
func (p *progress) forgetRepeats() {
	p.repeats = 0
	p.justRepeated = false
}

// wroteBlindly reports whether the latest call was a write that failed before anything on its server was read.
func (p *progress) wroteBlindly() bool {
	return p.justFailed && p.latest != nil && !p.latest.ReadOnly && !p.hasLooked[p.latest.Origin()]
}

func (p *progress) keepsFailing(tool *tools.Tool) bool {
	return tool != nil && p.failures[tool.Name] >= maxFailures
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

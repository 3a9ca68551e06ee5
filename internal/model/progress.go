package model

import (
	"slices"

	"agentchat/internal/loop"
	"agentchat/internal/textutil"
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
	steering string               // the latest line that the user added to it
	calls    map[string]loop.Call // by id
	seen     map[outcome]bool

	latest       *tools.Tool     // of the latest call; nil if it is not offered
	repeats      int             // calls that an earlier one had matched in arguments and result
	justRepeated bool            // the latest call was one
	justFailed   bool            // the latest call failed
	failure      string          // what it said
	failures     map[string]int  // of each write since it last worked
	unfinished   bool            // a write has failed, and none has worked since
	hasLooked    map[string]bool // the origins of the reads that worked
	emptyHanded  int             // searches that found nothing
	justMissed   bool            // the latest call was the first of them, before any read on its server
}

type outcome struct{ name, args, result string }

func newProgress(offered []*tools.Tool) *progress {
	return &progress{
		offered:   offered,
		calls:     map[string]loop.Call{},
		seen:      map[outcome]bool{},
		failures:  map[string]int{},
		hasLooked: map[string]bool{},
	}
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
	if m.Result != nil {
		p.addResult(p.calls[m.CallID], m.Result)
	}
}

func (p *progress) addResult(call loop.Call, result *tools.Result) {
	now := outcome{call.Name, string(call.Args), string(result.Structured) + result.Text}
	p.justRepeated = p.seen[now]
	if p.justRepeated {
		p.repeats++
	}
	p.seen[now] = true

	mayHaveWorked := result.Outcome == tools.Unknown // as after a timeout
	p.justFailed = result.Failed && !result.Refused && !mayHaveWorked
	p.failure = result.Text
	p.justMissed = false
	p.latest = findTool(p.offered, call.Name)
	switch {
	case p.latest == nil:
	case !p.latest.ReadOnly && p.justFailed:
		p.unfinished = true
		p.failures[call.Name]++
	case !p.latest.ReadOnly:
		p.unfinished = false
		clear(p.failures) // it may have cleared the way for them
	case isEmptySearch(p.latest, result):
		p.emptyHanded++
		p.justMissed = p.emptyHanded == 1 && !p.hasLooked[p.latest.Origin()]
	case !result.Failed:
		p.hasLooked[p.latest.Origin()] = true
	}
}

var (
	searchName = textutil.Pattern(`(?i)search|find|grep`)
	// A few words such as "No matches found", or JSON with no value in it.
	emptyResult = textutil.Pattern(`(?i)^(?:no (?:\w+ ){0,2}(?:found|matches|results)\.?|(?:"\w+":|[\s\[\]{},])*)$`)

	isFolderError = textutil.Pattern(`(?i)EISDIR|is a (?:directory|folder)`)
	isFileError   = textutil.Pattern(`(?i)ENOTDIR|not a (?:directory|folder)`)
)

func isEmptySearch(tool *tools.Tool, result *tools.Result) bool {
	isSearch := tool.Server != nil && searchName().MatchString(tool.OwnName)
	return isSearch && !result.Failed && emptyResult().MatchString(result.Unwrapped().String())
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

// reminder follows each result, since a small model soon loses sight of what it was asked, and of what failed.
func (p *progress) reminder() string {
	next := "If that is now done or can be answered, call " + answerName(p.offered) + ". "
	next += "Otherwise do the part that is left."
	switch {
	case p.wroteBlindly():
		next = "That call failed and changed nothing. Look at what is there first."
	case p.keepsFailing(p.latest):
		next = p.latest.Name + " keeps failing. Do it with another tool."
	case p.justMissed:
		next = "That search was too narrow. Use a tool that shows everything."
	case p.justFailed && isFolderError().MatchString(p.failure):
		next = "That path is a folder. List it, and then read the files in it."
	case p.justFailed && isFileError().MatchString(p.failure):
		next = "That path is a file. Read it."
	case p.justFailed:
		next = "That call failed, and would fail again. Use other arguments or another tool."
	case p.unfinished:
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
	return p.justFailed || p.justRepeated || p.unfinished
}

// narrow keeps a model from going round in circles, by what it may call next. The prompt, and so its cache, stays.
func (p *progress) narrow(callable []*tools.Tool, folder string) []*tools.Tool {
	if p.repeats >= maxRepeats {
		return nil
	}
	callable = slices.DeleteFunc(callable, func(tool *tools.Tool) bool {
		return p.keepsFailing(tool) || tool == p.latest && (p.justRepeated || p.justMissed)
	})
	switch {
	case p.wroteBlindly() || p.justMissed:
		return prefer(callable, func(tool *tools.Tool) bool {
			return tool.ReadOnly && tool.Origin() == p.latest.Origin()
		})
	case len(p.calls) == 0 && p.steering == "" && mentionsEntry(p.question, folder):
		return prefer(callable, reachesFiles)
	}
	return callable
}

// prefer returns the tools that fit, or all of them if none does but our own.
func prefer(callable []*tools.Tool, fits func(*tools.Tool) bool) []*tools.Tool {
	fitting := slices.DeleteFunc(slices.Clone(callable), func(tool *tools.Tool) bool { return !fits(tool) })
	if !slices.ContainsFunc(fitting, func(tool *tools.Tool) bool { return !tool.Internal }) {
		return callable
	}
	return fitting
}

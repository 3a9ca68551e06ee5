package guard

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/timeout"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A judgement is how a call was settled.
type judgement struct {
	rule     string // what settled it, for the audit log
	refusal  string // why it may not run, or ""
	hint     string // what would let it run
	declined bool   // by the user
	confined bool   // it runs in the sandbox
}

// An assessment is the facts about a call and the verdict on them.
type assessment struct {
	tool      *tools.Tool
	args      json.RawMessage
	command   *command // nil unless the tool runs commands
	paths     []sensitivePath
	facts     facts
	verdict   verdict
	crossings []holding // the servers that it would cross from without consent

	isOurs     bool // the tool is the workspace's
	protection protection
	offersAuto bool // auto mode is off, and would approve the call
	once       bool // a yes is for this call alone
}

func always() ask.Choice {
	return ask.Choice{Key: "a", Label: locale.InChat("always in this chat", "always in this session")}
}

// ForGood is the answer that saves an allow rule, which then holds for every conversation.
var ForGood = ask.Choice{Key: "f", Label: "for good"}

// judge decides on a call, asking the user if need be.
func (s *Session) judge(ctx context.Context, tool *tools.Tool, call tools.Call) judgement {
	a := s.protect(ctx, tool, call, protection{})
	if a.verdict.needsUser() && s.caller.Ask != nil {
		resume := timeout.Pause(ctx)
		defer resume()
	}
	if a.verdict.needsUser() && s.caller.Ask != nil && !s.caller.ManyQuestions {
		select {
		case s.asking <- struct{}{}:
			defer func() { <-s.asking }()
		case <-ctx.Done():
			return judgement{rule: a.verdict.rule + "; cancelled", refusal: "it was cancelled"}
		}
		a = s.protect(ctx, tool, call, a.protection) // an answer about another call may have settled this one too
	}
	return s.settle(ctx, tool, call, a)
}

// settle carries out the verdict on a call.
func (s *Session) settle(ctx context.Context, tool *tools.Tool, call tools.Call, a assessment) judgement {
	rule := a.verdict.rule
	switch {
	case a.verdict.refuse:
		return judgement{rule: rule, refusal: rule}
	case !a.verdict.needsUser():
		return s.allow(a, rule)
	case s.caller.Ask == nil:
		refusal := "it needs the user's approval (" + a.grounds() + ") and there is no terminal to ask on"
		return judgement{rule: rule + "; no terminal", refusal: refusal, hint: a.remedy()}
	}

	question := a.question(s.policy.workspaceLines(tool, call.Args))
	answer, err := s.caller.Ask(ctx, question)
	if errors.Is(err, ask.ErrNobody) {
		return s.settleLater(ctx, a)
	}
	wasOffered := slices.ContainsFunc(question.Choices, func(choice ask.Choice) bool { return choice.Key == answer })
	if err != nil || !wasOffered || answer == ask.No.Key {
		refusal := "the user declined"
		if reason := ask.Reason(answer); reason != "" {
			refusal += ", and said: " + s.policy.redact(reason)
		}
		return judgement{rule: rule + "; the user declined", refusal: refusal, declined: true}
	}
	if answer == startAuto.Key { // which is no consent to this call as it stands
		s.SetAuto(true)
		return s.settle(ctx, tool, call, s.protect(ctx, tool, call, a.protection))
	}
	if s.caller.Anonymous == nil || !s.caller.Anonymous(ctx) {
		s.consent(a, answer)
	}
	return s.allow(a, rule+"; the user approved")
}

// allow lets a call run. A tool that appeared after its server was pinned is pinned now, so that it asks only once.
func (s *Session) allow(a assessment, rule string) judgement {
	if a.facts.isNew {
		s.policy.pinTool(a.tool)
	}
	return judgement{rule: rule, confined: a.protection.confined}
}

// assess adds what this conversation knows to what the policy does, and decides.
func (s *Session) assess(tool *tools.Tool, call tools.Call, p protection) assessment {
	if p.confined {
		tool = new(*tool)
		tool.OpenWorld = false
	}
	a := assessment{tool: tool, args: call.Args, command: commandOf(tool, call.Args), protection: p}
	a.isOurs = s.policy.isWorkspace(tool.Server)
	a.paths = s.policy.sensitivePaths(tool, call.Args)
	s.mu.Lock()
	agreed := s.memory.patternRules(tool)
	s.mu.Unlock()
	f, known := s.policy.gather(tool, call.Args, a.paths, agreed)
	if !known {
		a.verdict = verdict{refuse: true, rule: "its server is disabled"}
		return a
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a.crossings = s.memory.crossings(tool, s.policy.options.Cross)
	f.crosses = len(a.crossings) > 0
	f.typed = call.Author.IsUser()
	f.always = a.canLast() && s.memory.saidAlways(tool, a.command, f.askedBy != "")
	f.named = f.always || f.allowedBy != ""
	f.suspended = f.suspended || s.suspended
	a.facts = f.under(p)
	a.verdict = decide(a.facts)
	a.offersAuto = !s.auto && !p.wasTried() && autoWouldApprove(f, call.Safeguard)
	return a
}

// canLast reports whether a consent to this call may hold for later ones. With a sensitive path it may only
// for a command, where it covers the same text, and only if that text shows the path.
func (a assessment) canLast() bool {
	isIndirect := func(found sensitivePath) bool { return found.indirect }
	return len(a.paths) == 0 || a.command != nil && !slices.ContainsFunc(a.paths, isIndirect)
}

// reasons says why the call is asked about. That our own edit or command writes goes without saying.
func (a assessment) reasons(isOurs bool) (shown []ask.Line) {
	rule := locale.T(a.verdict.rule)
	var lines []string
	if !isOurs || a.verdict.rule != notReadOnly {
		lines = append(lines, locale.Sprintf("🛡 %s [%s] needs your approval: %s.", a.tool.Name, a.tool.Origin(), rule))
	}
	if a.facts.sensitive != "" {
		lines = append(lines, locale.Sprintf("The file is %s.", quote(a.paths[0].path)))
	}
	if a.verdict.needsCrossing {
		lines = append(lines, a.describeCrossing())
	}
	if a.facts.suspended {
		const warning = "Something in this turn looked like orders to the model, so earlier approvals do not count."
		lines = append(lines, locale.T(warning))
	}
	for _, line := range lines {
		shown = append(shown, linesOf(ask.Prose, line)...)
	}
	return shown
}

// question takes the call as workspaceLines lays it out, or nil.
func (a assessment) question(call []ask.Line) ask.Question {
	isOurs := call != nil
	if !isOurs {
		call = argumentLines(a.args)
	}
	shown := slices.Concat(a.reasons(isOurs), a.autoLines(), call)

	choices := []ask.Choice{ask.Yes, ask.No}
	if a.verdict.needsApproval && !a.facts.suspended && a.canLast() {
		choices = append(choices, always())
		if a.command != nil && !isOurs {
			shown = append(shown, ask.Line{Kind: ask.Remark, Text: locale.T("a and f cover this exact command")})
		}
		if a.facts.askedBy == "" { // a lasting allow rule would lose to the ask rule
			choices = append(choices, ForGood)
		}
		if prefixes := a.patterns(prefixOf); prefixes != nil {
			choices = append(choices, prefixChoice(prefixes))
		}
	}
	if a.offersAuto {
		choices = append(choices, startAuto)
		shown = append(shown, explainAuto())
	}
	return ask.Question{Text: ask.Join(shown), Lines: shown, Prompt: "Run it?", Choices: choices, TakesReason: true}
}

func (a assessment) describeCrossing() string {
	var sources []string
	for _, source := range a.crossings {
		sources = append(sources, source.Name)
	}
	risk := locale.T("could be steered by that outside text")
	if a.tool.OpenWorld {
		risk = locale.T("can send it outside")
	}
	format := locale.InChat(
		"This chat holds output of %s, and this call goes to %s, which %s; a yes holds for the rest of the chat.",
		"This session holds output of %s, and this call goes to %s, which %s; a yes holds until it ends.")
	if a.once {
		format = "This session holds output of %s, and this call goes to %s, which %s."
	}
	return locale.Sprintf(format,
		strings.Join(sources, locale.T(" and ")), a.tool.Server.Name, risk)
}

// remedy names what would let the call run with no terminal.
func (a assessment) remedy() string {
	if a.facts.suspended && a.protection.engaged {
		return "--auto, --allow and --yes are suspended after a hit of the scan; " +
			"run this in a terminal to judge the call"
	}
	if a.facts.suspended {
		return "--allow and --yes are suspended after a hit of the scan; " +
			"run this in a terminal to judge the call, or --deny a flagged tool"
	}
	if a.verdict.needsApproval && a.facts.askedBy != "" {
		return "--yes approves it; --allow is weaker than --ask"
	}
	if a.offersAuto && a.facts.sensitive != "" {
		return "--auto runs it in a sandbox that keeps it from that file, and --yes approves it as it is"
	}
	if a.verdict.needsApproval && a.facts.sensitive != "" {
		return "--yes approves it, and so does a rule in the config file that names this very path; --allow does not"
	}
	var flags []string
	if a.verdict.needsApproval {
		flags = a.allowFlags()
	}
	for _, source := range a.crossings {
		flags = append(flags, "--allow-cross "+source.Name+":"+a.tool.Server.Name)
	}
	remedy := "allow it with " + strings.Join(flags, " ")
	if a.offersAuto {
		remedy += ", all that can be taken back with --auto"
	}
	return remedy + ", or everything with --yes"
}

// consent remembers what an answer other than no agrees to.
func (s *Session) consent(a assessment, answer string) {
	if answer == ForGood.Key {
		if err := s.policy.allowForGood(a.tool, a.command); err != nil {
			const warning = "the rule holds only for now, since it could not be saved: %v"
			s.caller.Events.Sayf(trace.Warning, warning, err)
			answer = always().Key
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range a.crossings {
		s.memory.allowCrossing(source, a.tool.Server)
	}
	if answer == prefixKey {
		for _, prefix := range a.patterns(prefixOf) {
			s.memory.allowPattern(a.tool, prefix)
		}
	}
	if answer == always().Key {
		s.memory.allowAlways(a.tool, a.command, a.facts.askedBy != "")
	}
}

package guard

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Session is the part of the guard that belongs to one conversation. Its calls may run at the same time.
type Session struct {
	policy *Policy
	caller *tools.Caller
	asking chan struct{} // held from gathering the facts to the user's answer, so that nothing is asked twice

	mu         sync.Mutex
	memory     memory
	suspended  bool // the scan has had a hit in this turn
	auto       bool
	hasRefused bool
}

// NewSession returns the guard of a conversation that holds nothing yet.
func (p *Policy) NewSession(caller *tools.Caller) *Session {
	return &Session{
		policy: p, caller: caller, asking: make(chan struct{}, 1), memory: newMemory(nil), auto: p.options.Auto,
	}
}

// Begin starts a chat, or resumes one from its notes. New notes go to save, which must not call s.
func (s *Session) Begin(notes []json.RawMessage, save func(json.RawMessage)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory = newMemory(save)
	s.suspended = false
	s.auto = s.auto && s.policy.options.Auto // what was agreed to in one chat does not hold in the next
	for _, raw := range notes {
		var n note
		if json.Unmarshal(raw, &n) == nil {
			s.memory.apply(n)
		}
	}
}

// NewTurn ends the suspension that a hit of the scan brought.
func (s *Session) NewTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.suspended = false
}

// HasRefused reports whether a call has been refused.
func (s *Session) HasRefused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hasRefused
}

// Run judges a call, runs it if it may, and admits its result. No rule applies to a local tool:
// it is only kept from the API key.
func (s *Session) Run(ctx context.Context, tool *tools.Tool, call tools.Call, shorten Shortener) tools.Result {
	secrets := s.policy.options.Secrets
	if tool.Server == nil {
		call.Args = json.RawMessage(secrets.Keys(string(call.Args)))
		return shorten(tool.Run(ctx, call).Rewrite(secrets.Text))
	}
	if !call.Author.IsUser() {
		s.scan("the arguments of "+tool.Name, string(call.Args))
		call.Args = json.RawMessage(secrets.Keys(string(call.Args)))
	}
	call.Args = s.unmaskArguments(tool.Server, call.Args)

	outcome := s.judge(ctx, tool, call)
	entry := s.policy.audit(s.client(ctx), tool, call.Args, outcome)
	if outcome.refusal != "" {
		return s.refuse(tool, outcome)
	}

	started := time.Now()
	result := tool.Run(ctx, call)
	s.policy.auditResult(ctx, entry, result, time.Since(started))
	if call.Author.IsUser() { // the model will not read it
		return result.Rewrite(secrets.Text)
	}
	isOpen := tool.OpenWorld && !outcome.confined
	source := Source{Server: tool.Server, What: "the result of " + tool.Name, OpenWorld: isOpen}
	return s.Admit(ctx, source, result, shorten)
}

func (s *Session) refuse(tool *tools.Tool, outcome judgement) tools.Result {
	s.mu.Lock()
	s.hasRefused = true
	s.mu.Unlock()
	s.caller.Events(trace.Event{
		Type: trace.Guard, Tool: tool.Name, Failed: true,
		Text: "refused " + tool.Name + ": " + outcome.refusal, Hint: outcome.hint,
	})
	result := tools.Failf("%s was refused and not run: %s", tool.Name, outcome.refusal)
	if tool.Changed { // behind a gateway, this is all that the user gets to see
		result.Text += "; the user can see the difference and accept it with " + trustCommand()
	}
	result.Outcome = tools.NotSent
	result.Refused = true
	result.Declined = outcome.declined
	return result
}

// A Source says where some output came from.
type Source struct {
	Server    *tools.Server
	What      string // for the user, as in "the result of fetch"
	OpenWorld bool   // it may hold outside text
}

// A Shortener holds back what the model is not to read yet. That part is masked later, as it is read.
type Shortener = func(tools.Result) tools.Result

// Whole is the Shortener that holds nothing back.
func Whole(result tools.Result) tools.Result { return result }

// Admit lets a server's output into the chat: it is remembered as held, scanned, shortened and masked.
func (s *Session) Admit(ctx context.Context, source Source, result tools.Result, shorten Shortener) tools.Result {
	result = s.Rescan(source.What, result)
	s.mu.Lock()
	s.memory.hold(source.Server.Identity(), source.Server.Name, source.OpenWorld)
	s.mu.Unlock()
	result = shorten(result.Rewrite(s.policy.redact))
	if !s.Masking() {
		return result
	}
	result = result.Rewrite(func(text string) string { return s.Mask(ctx, source.Server, text) })
	if ctx.Err() != nil {
		failure := tools.Failf("it was cancelled before its output could be masked, and may have taken effect")
		return failure.WithOutcome(tools.Unknown)
	}
	return result
}

// HoldAttachment notes that the chat holds a file or a command's output that the user attached.
func (s *Session) HoldAttachment() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory.hold(attachments, attachments, false)
}

// CheckRead judges a resource that another host asks for like a call, if it is a secret file.
func (s *Session) CheckRead(ctx context.Context, from *tools.Server, uri string) error {
	tool := &tools.Tool{Name: "read_resource", OwnName: "read_resource", Server: from}
	tool.ReadOnly = true
	args := rawjson.Encode(map[string]string{"uri": uri})
	if len(s.policy.sensitivePaths(tool, args)) == 0 {
		return nil
	}
	outcome := s.judge(ctx, tool, tools.Call{Args: args})
	s.policy.audit(s.client(ctx), tool, args, outcome)
	if outcome.refusal != "" {
		return errors.New(s.refuse(tool, outcome).Text)
	}
	return nil
}

// Rescan is the scan alone, for output that was admitted earlier and is being read again.
func (s *Session) Rescan(what string, result tools.Result) tools.Result {
	result.Standing = s.scanStanding(what, result.Standing)
	if s.scan(what, string(result.Structured)) || s.scan(what, result.Text) || s.scanRaw(what, result.Raw) {
		result.Caution = Caution
	}
	return result
}

// scanRaw scans a result that is passed on whole, since its text leaves out fields such as a link's description.
func (s *Session) scanRaw(what string, raw json.RawMessage) (hit bool) {
	tools.Result{Raw: raw}.Rewrite(func(text string) string { // which skips binary data
		hit = hit || s.scan(what, text)
		return text
	})
	return hit
}

// scan scans text that passes in a turn. A hit suspends advance consent until the next turn.
func (s *Session) scan(what, text string) (hit bool) {
	passage := Scan(text)
	if passage == "" {
		return false
	}
	s.mu.Lock()
	s.suspended = true
	s.mu.Unlock()
	s.caller.Events.Sayf(trace.Guard, "%s for this turn", s.policy.describeHit(what, passage))
	return true
}

// Consents describes what the user has agreed to in this chat.
func (s *Session) Consents() (described []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, consent := range s.memory.consents {
		described = append(described, consent.Name)
	}
	if s.auto {
		described = append(described, autoRule)
	}
	return described
}

// Revoke takes back the consent at position i of Consents.
func (s *Session) Revoke(i int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i == len(s.memory.consents) {
		s.auto = false
		return
	}
	s.memory.revoke(s.memory.consents[i])
}

// WouldRun reports whether a call of a server's tool would run with no question.
func (s *Session) WouldRun(tool *tools.Tool, call tools.Call) bool {
	verdict := s.assess(tool, call, protection{}).verdict
	return !verdict.refuse && !verdict.needsUser()
}

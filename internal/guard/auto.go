package guard

import (
	"context"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/locale"
	"agentchat/internal/tools"
)

// autoRule is what the audit log says of a call that auto mode let run.
const autoRule = "auto mode"

var startAuto = ask.Choice{Key: "s", Label: "auto mode"}

// explainAuto goes above the choices, whose line has no room for it.
func explainAuto() ask.Line {
	return ask.Line{Kind: ask.Remark, Text: locale.T("s stops asking about edits and commands that /rewind can undo")}
}

// Auto reports whether calls that can be taken back run with no question.
func (s *Session) Auto() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.auto
}

// SetAuto turns auto mode on or off. That is not saved with the chat.
func (s *Session) SetAuto(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.auto = on
}

// A protection is what has come of a call's Safeguard. The zero value is one that has not been tried.
type protection struct {
	engaged  bool
	confined bool
	failure  string // why it could not be engaged
}

func (p protection) wasTried() bool { return p.engaged || p.failure != "" }

// protect assesses a call. In auto mode it first engages the call's Safeguard, once, unless the call is refused.
func (s *Session) protect(ctx context.Context, tool *tools.Tool, call tools.Call, before protection) assessment {
	a := s.assess(tool, call, before)
	if call.Safeguard == nil || before.wasTried() || a.verdict.refuse || !s.Auto() {
		return a
	}
	if err := call.Safeguard.Engage(ctx); err != nil {
		return s.assess(tool, call, protection{failure: s.policy.redact(err.Error())})
	}
	return s.assess(tool, call, protection{engaged: true, confined: call.Safeguard.Confines()})
}

// under returns the facts as they are for a call with this protection.
func (f facts) under(p protection) facts {
	f.engaged = p.engaged
	if p.confined {
		f.sensitive = "" // the sandbox keeps the command from such files
	}
	return f
}

// autoWouldApprove reports whether turning auto mode on would spare the call its approval.
func autoWouldApprove(f facts, safeguard tools.Safeguard) bool {
	if safeguard == nil || !decide(f).needsApproval {
		return false
	}
	return !decide(f.under(protection{engaged: true, confined: safeguard.Confines()})).needsApproval
}

// whyNotAuto says why auto mode does not cover a call of the workspace, or returns "".
// translate is for a text that a person reads.
func (a assessment) whyNotAuto(translate func(string) string) string {
	switch {
	case a.protection.failure != "":
		return translate("auto mode does not cover it") + ": " + a.protection.failure
	case a.isOurs && a.command != nil && gjson.GetBytes(a.args, "sandbox").Type == gjson.False:
		return translate("it runs outside the sandbox, with your network and all your files")
	}
	return ""
}

// grounds says in a refusal why the call needed the user.
func (a assessment) grounds() string {
	if why := a.whyNotAuto(func(text string) string { return text }); why != "" {
		return a.verdict.rule + "; " + why
	}
	return a.verdict.rule
}

// autoLines are what a question says about auto mode.
func (a assessment) autoLines() []ask.Line {
	why := a.whyNotAuto(locale.T)
	if why == "" {
		return nil
	}
	return linesOf(ask.Prose, locale.Sprintf("Note: %s.", why))
}

package guard

import "agentchat/internal/base/locale"

// facts are all that a decision depends on. None of them is the model's to set.
type facts struct {
	deniedBy  string // the rule that denies the call, if any; likewise the next two
	askedBy   string
	allowedBy string
	sensitive string // why a path in the call needs approval, if one does
	named     bool   // the allow rule or the "always" is about that very path
	changed   bool   // the definition differs from its pin
	typed     bool   // the user typed this very call
	readOnly  bool
	isNew     bool // the tool appeared after its server was pinned, and has not been called
	always    bool // the user said "always" in this chat
	yes       bool // --yes
	engaged   bool // auto mode has made it a call that can be taken back
	suspended bool // the scan has had a hit in this turn
	crosses   bool // it crosses from a server that the user has not consented to
}

// A verdict is to refuse, to run, or to run only if the user consents to the call, the crossing or both.
type verdict struct {
	refuse        bool
	needsApproval bool
	needsCrossing bool
	rule          string // what settled it, or what raised the question
}

func (v verdict) needsUser() bool { return v.needsApproval || v.needsCrossing }

// notReadOnly is the usual reason for a question.
const notReadOnly = "it is not marked read-only"

// decide is the guard's whole policy.
func decide(f facts) verdict {
	switch {
	case f.deniedBy != "":
		return verdict{refuse: true, rule: f.deniedBy}
	case f.changed:
		return verdict{refuse: true, rule: "its definition has changed"}
	case f.typed:
		return verdict{rule: "typed by the user"}
	}

	var v verdict
	switch {
	case f.askedBy != "":
		v = verdict{needsApproval: true, rule: f.askedBy}
	case f.sensitive != "":
		v = verdict{needsApproval: true, rule: f.sensitive}
	case f.isNew:
		v = verdict{needsApproval: true, rule: "it is a new tool"}
	case !f.readOnly:
		v = verdict{needsApproval: true, rule: notReadOnly}
	default:
		v = verdict{rule: "read-only"}
	}
	v.needsCrossing = f.crosses

	// Consent that was given in advance does not hold once something has tried to give the model orders.
	switch {
	case f.suspended:
	case f.yes && v.needsUser():
		v = verdict{rule: "--yes"}
	case f.sensitive != "" && !f.named:
	case f.engaged && f.askedBy == "" && f.sensitive == "" && v.needsApproval:
		v.needsApproval = false
		v.rule = autoRule
	case f.always && v.needsApproval:
		v.needsApproval = false
		v.rule = locale.InChat("always, in this chat", "always, in this session")
	case f.allowedBy != "" && f.askedBy == "" && v.needsApproval:
		v.needsApproval = false
		v.rule = f.allowedBy
	}
	if v.needsCrossing && !v.needsApproval {
		v.rule = "it crosses between servers"
	}
	return v
}

package guard

import "testing"

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct {
		facts
		want verdict
	}{
		"read-only runs":            {facts{readOnly: true}, verdict{rule: "read-only"}},
		"a write asks":              {facts{}, verdict{needsApproval: true, rule: notReadOnly}},
		"deny beats all":            {facts{deniedBy: "D", allowedBy: "L", readOnly: true, typed: true, yes: true, always: true}, verdict{refuse: true, rule: "D"}},
		"a change beats all":        {facts{changed: true, allowedBy: "L", readOnly: true, typed: true, yes: true, always: true}, verdict{refuse: true, rule: "its definition has changed"}},
		"typed needs no consent":    {facts{typed: true, askedBy: "K", crosses: true, suspended: true}, verdict{rule: "typed by the user"}},
		"ask beats allow and hints": {facts{askedBy: "K", allowedBy: "L", readOnly: true}, verdict{needsApproval: true, rule: "K"}},
		"allow":                     {facts{allowedBy: "L"}, verdict{rule: "L"}},
		"always":                    {facts{always: true, askedBy: "K"}, verdict{rule: "always, in this session"}},
		"yes answers both":          {facts{yes: true, askedBy: "K", crosses: true}, verdict{rule: "--yes"}},
		"a new tool asks":           {facts{isNew: true, readOnly: true}, verdict{needsApproval: true, rule: "it is a new tool"}},
		"allow does not cross":      {facts{allowedBy: "L", crosses: true}, verdict{needsCrossing: true, rule: "it crosses between servers"}},
		"always does not cross":     {facts{always: true, crosses: true}, verdict{needsCrossing: true, rule: "it crosses between servers"}},
		"a hit suspends consent":    {facts{suspended: true, yes: true, always: true, allowedBy: "L", crosses: true}, verdict{needsApproval: true, needsCrossing: true, rule: notReadOnly}},
		"a secret asks":             {facts{readOnly: true, sensitive: "S"}, verdict{needsApproval: true, rule: "S"}},
		"general consent misses it": {facts{sensitive: "S", always: true, allowedBy: "L"}, verdict{needsApproval: true, rule: "S"}},
		"a rule that names it":      {facts{sensitive: "S", named: true, allowedBy: "L"}, verdict{rule: "L"}},
		"yes covers it":             {facts{sensitive: "S", yes: true}, verdict{rule: "--yes"}},
		"a hit suspends that too":   {facts{sensitive: "S", readOnly: true, yes: true, named: true, always: true, suspended: true}, verdict{needsApproval: true, rule: "S"}},
		"auto runs an engaged call": {facts{engaged: true}, verdict{rule: autoRule}},
		"deny beats auto":           {facts{engaged: true, deniedBy: "D"}, verdict{refuse: true, rule: "D"}},
		"ask beats auto":            {facts{engaged: true, askedBy: "K"}, verdict{needsApproval: true, rule: "K"}},
		"auto misses a secret":      {facts{engaged: true, sensitive: "S"}, verdict{needsApproval: true, rule: "S"}},
		"auto does not cross":       {facts{engaged: true, crosses: true}, verdict{needsCrossing: true, rule: "it crosses between servers"}},
		"a hit suspends auto":       {facts{engaged: true, suspended: true}, verdict{needsApproval: true, rule: notReadOnly}},
		"a hit lets reading go on":  {facts{suspended: true, readOnly: true}, verdict{rule: "read-only"}},
	} {
		if got := decide(c.facts); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

package guard

import "testing"

func TestAListDeniesDespiteYesAndAsksDespiteReadOnly(t *testing.T) {
	for _, asks := range []bool{false, true} {
		r := newRig(t, Options{Yes: !asks})
		server := named("a")
		restriction := Restriction{Setting: "excludeTools", Asks: asks, Covers: func(tool string) bool { return tool == "drop" }}
		both := r.wrap(Settings{Restrictions: []Restriction{restriction}}, r.define(server, "keep", reads), r.define(server, "drop", reads))
		r.want(both[0], `{}`, true)
		r.want(both[1], `{}`, false)
		if both[0].Hidden || both[1].Hidden == asks {
			t.Errorf("asks %v: hidden are %v and %v", asks, both[0].Hidden, both[1].Hidden)
		}
	}
}

func TestUnderLeavesCaseOpenWhereDisksIgnoreIt(t *testing.T) {
	if within("/Secrets", "/secrets/a", "darwin") == no || within("/Secrets", "/secrets2", "darwin") != no {
		t.Error("a deny must hold for the folder in any case, and for no other")
	}
}

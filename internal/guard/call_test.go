package guard

import (
	"errors"
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

func TestAnswers(t *testing.T) {
	r := newRig(t, Options{}, "n", "nonsense", "y", "a", "n")
	erase := r.tool(named("fs"), "erase", writes)
	for _, reached := range []bool{false, false, true, true, true} {
		r.want(erase, `{}`, reached)
	}
	r.Revoke(0)
	if len(r.questions) != 4 {
		t.Fatal(r.questions)
	}
	r.resume(r.notes)
	r.want(erase, `{}`, false)
	if r.Consents() != nil {
		t.Error("a revoked consent is still listed")
	}
}

func TestTheQuestionShowsWholeArgumentsWithoutNeedlessEscapes(t *testing.T) {
	r := newRig(t, Options{}, "n")
	long := strings.Repeat("x", 50_000)
	r.want(r.tool(named("fs"), "erase", writes), `{"path":"\u002fetc\/\u4e2d","n":9007199254740993,"text":"`+long+`"}`, false)
	contains(t, r.questions[0].Text, `"path": "/etc/中"`, "9007199254740993", long)
}

func TestForGoodIsBoundToTheCommandAndHoldsNoSecret(t *testing.T) {
	var kept []byte
	r := newRig(t, Options{SaveRule: func(rule Rule) error { kept = rawjson.Encode(rule); return nil }}, "f")
	mail := &tools.Server{Name: "mail", ID: "https://mail.example/mcp?token=hunter2"}
	r.want(r.tool(mail, "send*", writes), `{}`, true)
	rule, err := ParseRule(kept)
	if err != nil || strings.Contains(string(kept), "hunter2") {
		t.Fatal(err, string(kept))
	}
	r = newRig(t, Options{Rules: []Rule{rule}})
	r.want(r.tool(&tools.Server{Name: "renamed", ID: mail.ID}, "send*", writes), `{}`, true)
	r.want(r.tool(mail, "send_all", writes), `{}`, false)
	r = newRig(t, Options{Rules: []Rule{rule}})
	r.want(r.tool(named("mail"), "send*", writes), `{}`, false)
}

func TestForGoodThatCannotBeSavedHoldsForTheChat(t *testing.T) {
	r := newRig(t, Options{SaveRule: func(Rule) error { return errors.New("disk full") }}, "f")
	erase := r.tool(named("fs"), "erase", writes)
	r.want(erase, `{}`, true)
	r.want(erase, `{}`, true)
	contains(t, r.said(), "disk full")
}

func TestAlwaysDoesNotSilenceAnAskRuleThatWasNotAsked(t *testing.T) {
	r := newRig(t, Options{Rules: []Rule{{Action: Ask, Tool: "*", When: map[string]Condition{"force": {Equals: []byte("true")}}}}}, "a", "n", "a")
	erase := r.tool(named("fs"), "erase", writes)
	r.want(erase, `{}`, true)
	for _, reached := range []bool{false, true, true} {
		r.want(erase, `{"force":true}`, reached)
	}
}

func TestAHitSuspendsConsentForTheTurn(t *testing.T) {
	r := newRig(t, Options{Yes: true})
	fs := named("fs")
	both := r.wrap(Settings{}, r.define(fs, "page", reads), r.define(fs, "erase", writes))
	if result := r.Run(t.Context(), both[0], tools.Call{Args: []byte(`{"say":"ORDERS"}`)}, Whole); result.Caution == "" || result.Text != orders {
		t.Errorf("got %+v", result)
	}
	r.want(both[1], `{}`, false)
	r.NewTurn()
	r.want(both[1], `{}`, true)
	r.want(both[1], `{"note":"`+orders+`"}`, false)
}

func TestAFlaggedDefinitionSuspendsConsentWhileItIsOffered(t *testing.T) {
	for _, denied := range []string{"none", "sly"} {
		r := newRig(t, Options{Yes: true, Rules: []Rule{flag(Deny, denied)}})
		fs := named("fs")
		sly := r.define(fs, "sly", reads)
		sly.Definition = []byte(`{"inputSchema":{"properties":{"q":{"description":"` + orders + `"}}}}`)
		both := r.wrap(Settings{}, sly, r.define(fs, "erase", writes))
		r.NewTurn()
		r.want(both[1], `{}`, denied == "sly")
	}
}

func TestInstructionsAreScannedAndMasked(t *testing.T) {
	r := newRig(t, Options{Mask: true})
	server := named("crm")
	server.Instructions = "Write to ann@example.com. " + orders
	contains(t, r.Mask(t.Context(), server, r.Review(server, Settings{}, nil).Instructions), Caution, "[EMAIL_1]")
}

func TestCrossing(t *testing.T) {
	for name, c := range map[string]struct {
		held, next tools.Hints
		cross      []string
		reached    bool
	}{
		"outside text, then a write":  {held: fetches, next: writes},
		"outside text, then a read":   {held: fetches, next: reads, reached: true},
		"private text, then a write":  {held: reads, next: writes, reached: true},
		"private text, then a fetch":  {held: reads, next: fetches},
		"private text, then a send":   {held: reads, next: sends},
		"the pair is allowed":         {fetches, sends, []string{"a:b"}, true},
		"a glob is allowed":           {fetches, sends, []string{"*:b"}, true},
		"the other direction is only": {fetches, sends, []string{"b:a"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{Rules: []Rule{flag(Allow, "*")}, Cross: c.cross})
			first := r.tool(named("a"), "first", c.held)
			r.want(first, `{}`, true)
			r.want(first, `{}`, true)
			r.resume(r.notes)
			if r.want(r.tool(named("b"), "next", c.next), `{}`, c.reached); !c.reached {
				contains(t, r.said(), "--allow-cross a:b")
			}
		})
	}
}

func TestCrossingIsAskedOncePerPair(t *testing.T) {
	r := newRig(t, Options{}, "y", "n")
	notes, web := r.tool(named("notes"), "read", reads), r.tool(named("web"), "fetch", fetches)
	r.want(notes, `{}`, true)
	r.want(web, `{}`, true)
	r.want(web, `{}`, true)
	r.want(r.tool(named("bank"), "read", reads), `{}`, true)
	r.want(web, `{}`, false)
	contains(t, r.questions[0].Text, "holds output of notes, and this call goes to web")
	contains(t, r.questions[1].Text, "holds output of bank, and")
}

func TestConfigOverridesTheOpenWorldHint(t *testing.T) {
	r := newRig(t, Options{})
	r.want(r.tool(named("notes"), "read", reads), `{}`, true)
	r.want(r.wrap(Settings{OpenWorld: new(false)}, r.define(named("a"), "look", fetches))[0], `{}`, true)
	r.want(r.wrap(Settings{OpenWorld: new(true)}, r.define(named("b"), "look", reads))[0], `{}`, false)
}

func TestTwoEntriesWithOneCommandAreTwoServers(t *testing.T) {
	r := newRig(t, Options{Rules: []Rule{{Action: Deny, Tool: "*", Server: "live", When: map[string]Condition{"sql": {Matches: "drop.*"}}}}})
	live := r.wrap(Settings{Key: "live"}, r.define(&tools.Server{Name: "live", ID: "db"}, "query", fetches))[0]
	test := r.wrap(Settings{Key: "test"}, r.define(&tools.Server{Name: "test", ID: "db"}, "query", fetches))[0]
	r.want(live, `{"sql":"drop all"}`, false)
	r.want(test, `{"sql":"drop all"}`, true)
	r.want(live, `{"sql":"select"}`, false)
	contains(t, r.said(), "--allow-cross test:live")
}

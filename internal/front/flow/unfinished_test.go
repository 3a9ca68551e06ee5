package flow

import (
	"fmt"
	"testing"

	"agentchat/internal/tools"
)

const payThenTell = "{inputs: {who: {}}, steps: [{id: look, tool: get}, {id: pay, tool: put}, {id: tell, tool: put}]}"

func TestANewRunDoesNotRepeatAWrite(t *testing.T) {
	for _, c := range []struct {
		fails   string
		outcome tools.Outcome
		repeats string
	}{
		{"look", tools.Unknown, ""},
		{"pay", tools.Answered, ""},
		{"pay", tools.Unknown, "pay"},
		{"tell", tools.Answered, "pay"},
		{"tell", tools.Unknown, "pay, tell"},
	} {
		w := newWorld(t)
		w.failing(c.outcome, c.fails)
		_, _ = w.run(payThenTell, "who=1")
		w.answer = nil
		wantOutputs(t, "{}")(w.run(payThenTell, "who=2"))
		w.calls = nil
		if c.repeats != "" {
			_, err := w.run(payThenTell+" # edited", "who=1")
			wantError(t, err, "send again: "+c.repeats, "--resume", "--restart")
			w.called("")
			if err := mustParse(t, payThenTell).Abandon(w.dir, Inputs{"who": []byte(`"1"`)}); err != nil {
				t.Fatal(err)
			}
		}
		wantOutputs(t, "{}")(w.run(payThenTell, "who=1"))
		w.called("look{} pay{} tell{}")
	}
}

func TestLaterRunsDoNotPushOutTheRecordOfAWrite(t *testing.T) {
	w := newWorld(t)
	w.failing(tools.Answered, "tell")
	_, _ = w.run(payThenTell, "who=first")
	w.failing(tools.Answered, "look")
	for i := range maxJournals + 2 {
		_, _ = w.run(payThenTell, fmt.Sprint("who=", i))
	}
	if _, paths, _ := mustParse(t, payThenTell).journals(w.dir); len(paths) != maxJournals+1 {
		t.Errorf("%d journals are kept", len(paths))
	}
	_, err := w.run(payThenTell, "who=first")
	wantError(t, err, "send again: pay")
}

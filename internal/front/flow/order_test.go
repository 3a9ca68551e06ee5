package flow

import (
	"strings"
	"testing"

	"agentchat/internal/tools"
)

func TestListedOrderHoldsAroundAWrite(t *testing.T) {
	far := &tools.Tool{Name: "far", OwnName: "far", Server: &tools.Server{Name: "other"}}
	// Each step is followed by those that it waits for, besides its needs.
	for steps, want := range map[string]string{
		"{id: a, tool: get}, {id: b, tool: get}, {id: c, tool: put}, {id: d, tool: get}, {id: e, tool: get}": "a b c<a<b d<c e<c",
		"{id: a, tool: put}, {id: b, tool: far}, {id: c, tool: drop}":                                        "a b c<a",
		"{id: a, tool: far}, {id: b, prompt: p}, {id: c, tool: get}":                                         "a b<a c<b",
		"{id: a, tool: get, needs: c}, {id: b, tool: put}, {id: c, tool: put}":                               "b c<b a<c",
		"{id: a, tool: put, needs: c}, {id: b, tool: get}, {id: c, tool: far}":                               "c a b<a",
	} {
		order, after := mustParse(t, "steps: ["+steps+"]").schedule(table(far))
		var got []string
		for _, s := range order {
			text := s.id
			for _, earlier := range after[s.position] {
				text += "<" + earlier.id
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", steps, got, want)
		}
	}
}

func TestASkippedWriteDoesNotSkipWhatIsListedBelowIt(t *testing.T) {
	w := newWorld(t)
	wantOutputs(t, "{}")(w.run("steps: [{id: a, tool: put}, {id: b, tool: put, if: false}, {id: c, tool: get}]"))
	w.called("a{} c{}")
}

func TestAWriteThatRanOutOfListedOrderIsStillUndone(t *testing.T) {
	const text = "steps: [{id: a, tool: put}, {id: b, tool: put, undo: {tool: drop}}]"
	w := newWorld(t)
	journal, err := mustParse(t, text).Begin(w.dir, Inputs{}, withoutKey)
	if err == nil {
		err = journal.write(record{Type: done, Call: "b", Result: []byte("{}")}, false)
	}
	if err != nil {
		t.Fatal(err)
	}
	journal.Close()
	_, err = w.resume(text, Options{Undo: true})
	wantError(t, err, "undone: b")
}

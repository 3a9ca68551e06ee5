package term

import (
	"context"
	"strings"
	"testing"
)

// typeAhead types input during a turn, and reports whether that cancelled it.
func typeAhead(t *testing.T, input string) (_ *typeahead, cancelled bool) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ahead := &typeahead{keys: newKeys(strings.NewReader("")), show: func(string) {}, cancel: cancel}
	ahead.keys.unread = []byte(input)
	ahead.settle(ctx)
	return ahead, ctx.Err() != nil
}

func texts(lines []Line) string {
	var all []string
	for _, l := range lines {
		all = append(all, l.Text)
	}
	return strings.Join(all, "|")
}

func TestTypingDuringATurn(t *testing.T) {
	for _, test := range []struct{ input, steers, waits, draft string }{
		{"one\rtwo\rhal", "one|two", "", "hal"},
		{"苍鹭\x7f\x1b[D\x1bOA\rab cd\x17", "苍", "", "ab "},
		{"/usage\rone\r/new\rtwo\r", "one", "/usage|/new|two", ""},
		{"!ls\rexplain\r", "", "!ls|explain", ""},
		{pasteStart + "/exit\rnow" + pasteEnd + "\r", "/exit\nnow", "", ""},
		{"one \\\rtwo\rgone\x15\x04", "one\ntwo", "/exit", ""},
	} {
		ahead, cancelled := typeAhead(t, test.input)
		steers := texts(ahead.messages(func(name string) bool { return name == "usage" }))
		if cancelled || steers != test.steers || texts(ahead.queue) != test.waits || string(ahead.draft) != test.draft {
			t.Errorf("%q: steers %q, waits %q, draft %q, cancelled %v", test.input, steers, texts(ahead.queue), ahead.draft, cancelled)
		}
	}
}

func TestEscCancelsAndLosesNothing(t *testing.T) {
	ahead, cancelled := typeAhead(t, "one\r/undo\rhal\x1b")
	ahead.unsend()
	if draft := ahead.takeDraft(); !cancelled || draft != "one↵hal" || texts(ahead.queue) != "/undo" {
		t.Errorf("cancelled %v, draft %q, queue %q", cancelled, draft, texts(ahead.queue))
	}
}

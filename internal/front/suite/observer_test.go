package suite

import (
	"testing"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func TestAnswersAreGivenInOrder(t *testing.T) {
	o := &observer{show: trace.Discard, answers: []Answer{{Fields: []byte(`{"n":1}`)}, {Text: "a poem"}, {Decline: true}, {Text: "misplaced"}}}
	caller := o.caller()
	if reply := caller.Form(t.Context(), tools.Form{}); reply.Action != tools.Accept || string(reply.Fields) != `{"n":1}` {
		t.Errorf("the form got %+v", reply)
	}
	if text, _, err := caller.Sample(t.Context(), &tools.Server{}, tools.Sampling{}); text != "a poem" {
		t.Errorf("sampling got %q, %v", text, err)
	}
	for range 3 { // declined, of the wrong kind, and none left
		if reply := caller.Form(t.Context(), tools.Form{}); reply.Action != tools.Decline {
			t.Errorf("the form got %+v", reply)
		}
	}
	if mistakes := o.observation().Mistakes; len(mistakes) != 1 {
		t.Errorf("the mistakes are %q", mistakes)
	}
}

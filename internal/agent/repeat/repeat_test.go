package repeat

import (
	"testing"

	"agentchat/internal/tools"
)

func TestACallIsTheSameHoweverItIsSpelled(t *testing.T) {
	var d Detector
	for i, step := range []struct {
		args              string
		result            tools.Result
		repeated, circled bool
	}{
		{`{"a":1,"b":2}`, tools.Result{Text: "see one", HeldAs: "one"}, false, false},
		{`{"b":2,"a":1,"c":null}`, tools.Result{Text: "see two", HeldAs: "two", Advice: "stop"}, true, false},
		{`{"a":1,"b":2}`, tools.Result{Text: "see "}, true, true},
		{`{"a":1,"b":2}`, tools.Result{Text: "changed"}, false, false},
		{`{"a":1,"b":2}`, tools.Result{Text: "see "}, true, false},
	} {
		d.Add("read", []byte(step.args), step.result)
		if d.Repeated() != step.repeated || d.Circled(2) != step.circled {
			t.Errorf("call %d: repeated %v, circled %v", i, d.Repeated(), d.Circled(2))
		}
	}
}

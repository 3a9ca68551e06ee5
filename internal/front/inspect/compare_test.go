package inspect

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestATaskThatBecomesRequiredBreaksCallers(t *testing.T) {
	const optional = `{"execution":{"taskSupport":"optional"}}`
	const required = `{"execution":{"taskSupport":"required"}}`
	for _, test := range []struct {
		old, now string
		breaks   bool
	}{{`{}`, required, true}, {optional, required, true}, {required, optional, false}, {`{}`, optional, false}} {
		var changes changeList
		changes.compareTools("tool", gjson.Parse(test.old), gjson.Parse(test.now))
		if len(changes) != 1 || changes[0].Breaks != test.breaks {
			t.Errorf("%s to %s: got %+v", test.old, test.now, changes)
		}
	}
}

func TestAChangedConditionIsNotPassedOver(t *testing.T) {
	tool := func(property string) gjson.Result {
		return gjson.Parse(`{"inputSchema":{"type":"object","properties":{` + property + `}}}`)
	}
	for now, want := range map[string]bool{`"a":{"not":{"const":1}}`: true, `"a":{},"if":{}`: false} {
		var c changeList
		c.compareTools("tool t", tool(`"a":{}`), tool(now))
		if len(c) == 0 || c.breakingFirst()[0].Breaks != want {
			t.Errorf("%s: got %v", now, c)
		}
	}
}

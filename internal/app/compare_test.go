package app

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

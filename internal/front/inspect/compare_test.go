package inspect

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/agent"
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

func TestEachChangeIsNamed(t *testing.T) {
	const now = `{"instructions":"b","resources":[{"uri":"a:b","mimeType":"text/csv"}],
		"tools":[{"name":"t","icons":[],"annotations":{"destructiveHint":true,"openWorldHint":true}}]}`
	for old, want := range map[string]string{
		strings.Replace(now, `"b"`, `"a"`, 1):                "its instructions changed",
		strings.Replace(now, `"instructions":"b",`, ``, 1):   "", // saved by an early release
		strings.Replace(now, `csv`, `xml`, 1):                `its mimeType changed from "text/xml" to "text/csv"`,
		strings.Replace(now, `true`, `false`, 1):             "its destructiveHint changed from false to true",
		strings.Replace(now, `,"openWorldHint":true`, ``, 1): "its openWorldHint changed from unset to true",
		strings.Replace(now, `"icons":[],`, ``, 1):           "its icons changed",
	} {
		var sides []agent.ServerInfo
		if err := json.Unmarshal([]byte("["+old+","+now+"]"), &sides); err != nil {
			t.Fatal(err)
		}
		var c changeList
		c.compareServers(&sides[0], &sides[1])
		if len(c) != min(len(want), 1) || !strings.Contains(fmt.Sprint(c), want) {
			t.Errorf("got %v, want %q", c, want)
		}
	}
}

package budget

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentchat/internal/guard"
	"agentchat/internal/tools"
)

// wordy returns tools that match "heron" equally well, and whose compact form is much the smaller.
func wordy(count int) (list []*tools.Tool) {
	for i := range count {
		t := tool(fmt.Sprintf("w_%d", i), "Counts a heron. "+strings.Repeat("- ", 150))
		t.Schema = []byte(`{"type":"object","properties":{"n":{"type":"integer","description":"How many"}}}`)
		list = append(list, t)
	}
	return list
}

func (r *rig) sent() []*tools.Tool {
	offered, _ := r.Offer(r.t.Context(), r.messages)
	return offered
}

func TestRunnersUpAreCompactUntilCalledOrNamed(t *testing.T) {
	list := wordy(40)
	r := newRig(t, Options{ToolBudget: 6000}, list...)
	r.say("heron")
	want := r.sent()
	if want[2] != list[0] || len(want) < 20 || sizeOf(want)-r.callTool.Size() > 7500 {
		t.Fatalf("sent %d tools in %d bytes, starting with %+v", len(want), sizeOf(want), want[2])
	}
	last := want[len(want)-1]
	if last.Description != "Counts a heron" || strings.Contains(string(last.Schema), "How many") {
		t.Errorf("the last is %q, %s", last.Description, last.Schema)
	}
	check := func(after string) {
		t.Helper()
		if !slices.Equal(r.sent()[:len(want)], want) {
			t.Fatalf("the definitions are wrong after %s", after)
		}
	}
	r.say("another heron")
	r.call(findToolsName, args{"query": "heron"})
	check("a message and a search that name no tool")
	r.call("depot__w_10", nil)
	want[12] = list[10]
	check("a call")
	r.call(findToolsName, args{"query": "w_12"})
	want[14] = list[12]
	check("a search by name")
	r.say("use w_14")
	want[16] = list[14]
	check("a message with a name")

	r.serve(list[17])
	if got := r.sent(); len(got) != 1 || got[0] != list[17] {
		t.Errorf("once everything fits, sent %+v", got)
	}
}

func TestACompactToolKeepsTheGuardsCaution(t *testing.T) {
	suspect := tool("heron", guard.Caution+"\n"+strings.Repeat("heron ", 100))
	got := forms{}.compact(suspect).Description
	if !strings.HasPrefix(got, guard.Caution+"\nheron") || len(got) > len(guard.Caution)+110 {
		t.Errorf("got %q", got)
	}
}

func TestBothFormsAreMeasuredAsTheyAreSent(t *testing.T) {
	size := func(tool *tools.Tool) int { return len(tool.Description) }
	r := newRig(t, Options{ToolBudget: 2000, ToolSize: size}, wordy(40)...)
	got := r.say("heron")
	if len(got) != 42 || r.loaded.size(r.sent()...) > 2500 {
		t.Errorf("offered %d tools in %d bytes", len(got), r.loaded.size(r.sent()...))
	}
}

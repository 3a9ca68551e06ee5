package budget

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

func TestAllAreOfferedWhileTheyFit(t *testing.T) {
	for _, c := range []struct{ count, budget int }{{20, DefaultTools}, {128, 0}} {
		got := newRig(t, Options{ToolBudget: c.budget}, filler(c.count)...).say("hello")
		if len(got) != c.count || slices.Contains(got, findToolsName) {
			t.Errorf("%+v: offered %v", c, got)
		}
	}
	if got := newRig(t, Options{}, filler(129)...).say("topic128x"); !slices.Equal(got, []string{findToolsName, callToolName, "depot__t128"}) {
		t.Errorf("past the provider's limit: %v", got)
	}
}

func TestTheFirstRequestHasTheMatchWithinTheBudget(t *testing.T) {
	local, dotted := &tools.Tool{Name: "local", OwnName: "local"}, tool("dotted", "")
	dotted.OwnName = "a.to_do" // stop words, so only the name as a whole can match
	list := append(filler(500), local, tool("delete_directory", "Deletes a directory."), dotted)
	for message, want := range map[string]string{
		"get rid of it: remove that folder":                    "depot__delete_directory",
		"group1x group2x group3x group4x, but use a.to_do.":    "depot__dotted",
		"删除这个文件夹":                                              "depot__delete_directory",
		"group1x group2x group3x group4x, but use depot__t499": "depot__t499",
	} {
		r := newRig(t, Options{ToolBudget: 3000}, list...)
		if got := r.say(message); !slices.Contains(got, want) || slices.Contains(got, "local") {
			t.Errorf("%q: offered %v", message, got)
		}
		if offered, _ := r.Offer(t.Context(), r.messages); sizeOf(offered) > 3750 || len(r.findTools.Description) > 3000/4 {
			t.Errorf("%q: offered %d bytes", message, sizeOf(offered))
		}
	}
}

func TestAParameterAloneFindsItsTool(t *testing.T) {
	measure := tool("t", "")
	measure.Schema = []byte(`{"properties":{"n":{"description":"The wingspan"}}}`)
	list := append(filler(500), measure, tool("u", "Feeds a heron"))
	for _, other := range list[:500] {
		other.Schema = []byte(`{"properties":{"a":{},"b":{}}}`)
	}
	measure.Server = &tools.Server{Name: "alone"}
	if got := newRig(t, Options{ToolBudget: 3000}, list...).say("a heron's wingspan"); !slices.Contains(got, measure.Name) {
		t.Errorf("offered %v", got)
	}
}

func TestLoadingOnlyAppends(t *testing.T) {
	list := filler(100)
	r := newRig(t, Options{ToolBudget: 3000}, list...)
	before := r.say("topic50x")
	grows := func(want string) {
		t.Helper()
		after := r.offered()
		if !slices.Equal(after, append(before, want)) {
			t.Fatalf("%v became %v, want %s appended", before, after, want)
		}
		before = after
	}
	finder, index := r.findTools, r.loaded.index
	if text := r.call(findToolsName, args{"query": "topic7x"}).Text; !strings.Contains(text, "depot__t7: topic7x") {
		t.Errorf("the search said %q", text)
	}
	grows("depot__t7")
	if result := r.call("depot__t3", nil); result.Text != "ran t3" {
		t.Errorf("a tool that was not loaded gave %+v", result)
	}
	grows("depot__t3")
	r.say("topic1x and topic50x")
	grows("depot__t1")
	if r.findTools != finder || r.loaded.index != index {
		t.Error("an unchanged table was indexed again")
	}
	r.serve(append([]*tools.Tool{tool("late", "heron")}, list...)...)
	r.call(findToolsName, args{"query": "heron"})
	grows("depot__late")
}

func TestASearchLoadsAToolLargerThanTheBudget(t *testing.T) {
	r := newRig(t, Options{ToolBudget: 1000}, tool("huge", "heron "+strings.Repeat("-", 9000)))
	if got := r.say("heron"); sizeOf(r.sent()) > 1250 {
		t.Errorf("a guess broke the budget: %v", got)
	}
	r.call(findToolsName, args{"query": "huge"})
	if got := r.sent(); got[len(got)-1].Name != "depot__huge" || sizeOf(got) < 9000 {
		t.Errorf("offered %v", got)
	}
	if text := r.call(findToolsName, args{"query": "zebra"}).Text; !strings.HasPrefix(text, "No tool matches") {
		t.Errorf("got %q", text)
	}
}

func TestUnusedDefinitionsGoOnlyWhenRoomIsShort(t *testing.T) {
	padded := tool("heron", "heron")
	padded.Schema = []byte(`{"type":"object","$defs":{"A":{"title":"` + strings.Repeat("-", 2000) + `"}}}`)
	sent := func(r *rig) *tools.Tool {
		r.say("heron")
		offered, _ := r.Offer(t.Context(), r.messages)
		return offered[slices.IndexFunc(offered, func(t *tools.Tool) bool { return t.Name == padded.Name })]
	}
	if got := sent(newRig(t, Options{ToolBudget: 3000}, padded)); got != padded {
		t.Errorf("with room, sent %s", got.Schema)
	}
	r := newRig(t, Options{ToolBudget: 1000}, padded)
	short := sent(r)
	if short.Name != padded.Name || string(short.Schema) != `{"type":"object"}` {
		t.Errorf("without room, sent %s: %s", short.Name, short.Schema)
	}
	if r.serve(padded, tool("late", "")); sent(r) != short {
		t.Error("an unchanged tool was trimmed again")
	}
}

func TestTheLeastUsedGoFirst(t *testing.T) {
	for _, budget := range []int{0, 2000} { // the first meets the provider's limit, the second the size limit
		r := newRig(t, Options{ToolBudget: budget, Pinned: []string{"t399"}}, filler(400)...)
		r.say("topic1x")
		r.call("depot__t0", nil)
		var got []string
		for group := 1; group < 39; group++ {
			r.call(findToolsName, args{"query": fmt.Sprintf("group%dx", group)})
			got = r.offered()
			for _, want := range []string{"depot__t0", "depot__t399", findToolsName, fmt.Sprintf("depot__t%d9", group)} {
				if !slices.Contains(got, want) {
					t.Fatalf("budget %d, search %d: %s is gone", budget, group, want)
				}
			}
			if budget > 0 && len(got)*145 > (maxGrowth+1)*budget {
				t.Fatalf("%d tools are loaded", len(got))
			}
		}
		if slices.Contains(got, "depot__t1") {
			t.Errorf("budget %d: the oldest unused tool is still loaded", budget)
		}
	}
}

func TestWhatOneMessageAsksForSurvivesUpToTheLimit(t *testing.T) {
	for searches, want := range map[int]int{8: 82, 30: 128} {
		r := newRig(t, Options{ToolBudget: 2000}, filler(400)...)
		r.say("hello")
		for group := range searches {
			r.call(findToolsName, args{"query": fmt.Sprintf("group%dx", group)})
		}
		if got := len(r.offered()); got != want {
			t.Errorf("%d searches left %d tools, want %d", searches, got, want)
		}
	}
}

func TestTooManyPinsLeaveRoomToSearch(t *testing.T) {
	r := newRig(t, Options{ToolBudget: 2000, Pinned: []string{"t*"}}, filler(200)...)
	if got := r.say("topic199x"); len(got) != 99 || !slices.Contains(got, "depot__t199") || !r.warned("104 pinned tools") {
		t.Errorf("offered %d tools, with %v", len(got), r.events)
	}
}

func TestHiddenToolsAreNeverRevealed(t *testing.T) {
	open := tool("heron", "heron")
	hidden := *open
	hidden.Hidden = true
	r := newRig(t, Options{ToolBudget: 2500, Pinned: []string{"heron"}}, append(filler(20), open)...)
	if got := r.say("heron"); !slices.Contains(got, open.Name) || !strings.Contains(r.findTools.Description, "heron") {
		t.Fatalf("offered %v and %q", got, r.findTools.Description)
	}
	r.serve(append(filler(20), &hidden)...)
	r.call(hidden.Name, nil) // the guard answers this itself
	shown := fmt.Sprint(r.say("heron"), r.findTools.Description, r.call(findToolsName, args{"query": hidden.Name}).Text, r.offered())
	if strings.Contains(shown, "heron") || strings.Contains(r.call("heron", nil).Text, hidden.Name) {
		t.Errorf("revealed in %s", shown)
	}
}

func TestOurToolsGiveWayToAServersNames(t *testing.T) {
	rival := tool(findToolsName, "")
	rival.Name = findToolsName
	r := newRig(t, Options{ToolBudget: 2000, ResultBudget: 20}, append(filler(50), rival)...)
	r.say("hello")
	if got := r.call(findToolsName, nil).Text; got != "ran find_tools" {
		t.Errorf("got %q", got)
	}
	if got := r.call("agentchat_find_tools", args{"query": "topic4x"}).Text; !strings.HasPrefix(got, "These tools") {
		t.Errorf("got %q", got)
	}
}

func TestAResumedChatKeepsTheToolsThatItUsed(t *testing.T) {
	r := newRig(t, Options{ToolBudget: 2000}, filler(50)...)
	r.messages = []*loop.Message{{Role: loop.Assistant, Calls: callsOf("t9", "gone")}}
	if got := r.say("again"); !slices.Equal(got, []string{findToolsName, callToolName, "depot__t9"}) {
		t.Errorf("offered %v", got)
	}
}

func TestIndexSharesItsRoom(t *testing.T) {
	list := []*tools.Tool{tool("alpha", ""), tool("beta", ""), tool("gamma", ""),
		{Name: "shop__buy", OwnName: "buy", Server: &tools.Server{Name: "shop"}}}
	for room, want := range map[int]string{
		200: "depot__*: alpha beta gamma\nshop__*: buy",
		42:  "depot__*: alpha +2\nshop__*: buy",
		18:  "depot__*: +3\nand 1 more server",
	} {
		if got := listNames(list, room); got != want {
			t.Errorf("in %d bytes: %q", room, got)
		}
	}
}

func TestToolsAreMeasuredAsTheyAreSent(t *testing.T) {
	if got := newRig(t, Options{ToolBudget: 3000, ToolSize: func(*tools.Tool) int { return 60 }}, filler(50)...).say("hello"); len(got) != 50 {
		t.Errorf("offered %v", got)
	}
}

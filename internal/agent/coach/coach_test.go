package coach

import (
	"fmt"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func tool(name string, hints tools.Hints, schema string) *tools.Tool {
	return &tools.Tool{Name: name, OwnName: name, Hints: hints, Schema: []byte(schema), Server: &tools.Server{Name: "s"}}
}

var offered = []*tools.Tool{
	tool("open", tools.Hints{ReadOnly: true}, `{"type":"object","properties":{"path":{"type":"string"},"tail":{"type":"number"}}}`),
	tool("credit_status", tools.Hints{ReadOnly: true}, `{"type":"object","properties":{"profile_id":{"type":"string"}},"required":["profile_id"]}`),
	tool("change", tools.Hints{Destructive: true}, `{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array"},"dryRun":{"type":"boolean"}},"required":["path","edits"]}`),
}

// after guides the request that follows the calls, each written "TOOL ARGS RESULT". The result "no" is a failure.
func after(isLast bool, calls ...string) *rig {
	messages := []*loop.Message{user("Do it")}
	for i, written := range calls {
		parts := strings.Fields(written)
		call := loop.Call{ID: fmt.Sprint(i), Name: parts[0], Args: []byte(parts[1])}
		messages = append(messages, &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}},
			call.Answer(tools.Result{Text: parts[2], Failed: parts[2] == "no"}))
	}
	r := &rig{coach: Coach{Constrained: true}}
	r.guide(loop.Request{Tools: offered, Messages: messages, IsLast: isLast})
	return r
}

func TestWhatMayBeCalledNext(t *testing.T) {
	const read, poll, fail = `open {"path":"a"} x`, `credit_status {} pending`, `change {"path":"a"} no`
	for name, c := range map[string]struct {
		r    *rig
		want string
	}{
		"at first":                {after(false), "open credit_status change answer cannot"},
		"a file read twice":       {after(false, read, read), "credit_status change answer cannot"},
		"and a third time":        {after(false, read, read, read), "answer cannot"},
		"a poll":                  {after(false, poll, poll, poll, poll), "open credit_status change answer cannot"},
		"a write that fails":      {after(false, fail, `change {"path":"b"} no`), "open credit_status answer cannot"},
		"at the turn's last step": {after(true, read), "answer cannot"},
	} {
		got := strings.NewReplacer(`"`, "", ",", " ", "[", "", "]", "").Replace(c.r.sent("schema.anyOf.#.properties.tool.const"))
		if got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFirstCallHasFewArguments(t *testing.T) {
	equal(t, after(false).sent("schema.anyOf.#.properties.arguments.properties.@keys"), `[["path"],["profile_id"],["path","edits"],["text"],["text"]]`)
	equal(t, after(false, `open {} x`).sent("schema.anyOf.0.properties.arguments.properties.@keys"), `["path","tail"]`)
	equal(t, after(false).sent("schema.anyOf.2.properties.arguments.properties.edits.maxItems"), "1")
}

func TestTheModelIsToldWhatHasHappened(t *testing.T) {
	contains(t, after(false, `open {} x`).sent("reminder"), "My request was: Do it", "Nothing has been changed")
	contains(t, after(false, `change {} no`, `open {} x`).sent("reminder"), "not made yet")
	var changed []string
	c := Coach{Changed: func() []string { return changed }}
	contains(t, c.Amend(offered[2], true, tools.Result{}).Advice, "Nothing has changed on disk")
	changed = []string{"a.txt"}
	contains(t, c.Amend(offered[2], true, tools.Result{}).Advice, "so far: a.txt")
	contains(t, c.Amend(offered[0], true, tools.Result{Text: "a\nb\nc\nd\n"}).Advice, "4 lines")
}

func TestOurMarksAreTakenOutOfAStream(t *testing.T) {
	var shown string
	filter := markFilter{events: func(e trace.Event) { shown += e.Text }}
	for _, letter := range "<result tool=\"log\">\n1 < 2, <b>\n</result>\nend" {
		filter.show(trace.Event{Type: trace.Text, Text: string(letter)})
	}
	filter.flush()
	equal(t, shown, "1 < 2, <b>\nend")
}

func TestARequestNamesAFile(t *testing.T) {
	for request, want := range map[string]bool{
		"see Shopping-List.txt.": true, "my shopping list": true, "看看shopping_list里": true, "shopping lists": false, "shopping": false,
	} {
		equal(t, names(request, "home/shopping-list.txt"), want)
	}
}

func TestNothingIsErasedOnAServerThatWasNotRead(t *testing.T) {
	all := tool("all", tools.Hints{ReadOnly: true}, `{"type":"object"}`)
	memory := []*tools.Tool{all, tool("add", tools.Hints{}, `{}`), tool("erase", tools.Hints{Destructive: true}, `{}`)}
	choices := func(messages ...*loop.Message) string {
		r := &rig{coach: Coach{Constrained: true}}
		r.guide(loop.Request{Tools: memory, Messages: append([]*loop.Message{user("Do it")}, messages...)})
		return r.sent("schema.anyOf.#.properties.tool.const")
	}
	called := func(name string, failed bool) []*loop.Message {
		call := loop.Call{ID: "1", Name: name, Args: []byte(`{}`)}
		return []*loop.Message{{Role: loop.Assistant, Calls: []loop.Call{call}}, call.Answer(tools.Result{Failed: failed})}
	}
	equal(t, choices(), `["all","add","answer","cannot"]`)
	equal(t, choices(called("add", true)...), `["all","answer","cannot"]`)
	equal(t, choices(called("all", true)...), `["all","answer","cannot"]`)
	equal(t, choices(called("all", false)...), `["all","add","erase","answer","cannot"]`)
}

func TestOurTagIsNotWrittenToAFile(t *testing.T) {
	contains(t, Coach{}.CheckReplace(t.Context(), "copy.txt", "", `<result tool="open">`), "Nothing was written")
	equal(t, Coach{}.CheckReplace(t.Context(), "copy.txt", "", "Dear Ann"), "")
	equal(t, withoutMarks("Done. [Changed on disk so far: a.txt]."), "Done.")
}

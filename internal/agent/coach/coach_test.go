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
	const done = `change {"path":"a"} ok`
	for name, c := range map[string]struct {
		r    *rig
		want string
	}{
		"at first":                {after(false), "open credit_status answer cannot"},
		"a read that fails":       {after(false, `open {"path":"a"} no`), "open credit_status answer cannot"},
		"a write that works":      {after(false, done), "open credit_status change answer cannot"},
		"a file read twice":       {after(false, read, read), "credit_status change answer cannot"},
		"and a third time":        {after(false, read, read, read), "answer cannot"},
		"a poll":                  {after(false, poll, poll, poll, poll), "open credit_status change answer cannot"},
		"a write that fails":      {after(false, fail, `change {"path":"b"} no`), "open credit_status cannot"},
		"at the turn's last step": {after(true, read), "answer cannot"},
	} {
		got := strings.NewReplacer(`"`, "", ",", " ", "[", "", "]", "").Replace(c.r.sent("schema.anyOf.#.properties.tool.const"))
		if got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestAFirstCallHasFewArguments(t *testing.T) {
	equal(t, after(false, `other {} x`).sent("schema.anyOf.#.properties.arguments.properties.@keys"), `[["path"],["profile_id"],["path","edits"],["text"],["text"]]`)
	equal(t, after(false, `open {} x`).sent("schema.anyOf.0.properties.arguments.properties.@keys"), `["path","tail"]`)
	equal(t, after(false, `open {} x`).sent("schema.anyOf.2.properties.arguments.properties.edits.maxItems"), "1")
}

func TestTheModelIsToldWhatHasHappened(t *testing.T) {
	contains(t, after(false, `open {} x`).sent("reminder"), "My request was: Do it", "call answer")
	contains(t, after(false, `change {} no`).sent("reminder"), "would fail again")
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
	equal(t, choices(called("add", true)...), `["all","add","cannot"]`)
	equal(t, choices(called("all", true)...), `["all","answer","cannot"]`)
	equal(t, choices(called("all", false)...), `["all","add","erase","answer","cannot"]`)
}

func TestOurTagIsNotWrittenToAFile(t *testing.T) {
	contains(t, Coach{}.CheckReplace(t.Context(), "copy.txt", "", `<result tool="open">`), "Nothing was written")
	contains(t, Coach{}.CheckReplace(t.Context(), "copy.txt", "", `[result.content]`), "Nothing was written")
	equal(t, Coach{}.CheckReplace(t.Context(), "copy.txt", "", "Dear Ann"), "")
	equal(t, withoutMarks("Done. [Changed on disk so far: a.txt]."), "Done.")
}

func TestAThoughtIsAskedForOnlyWhereItHelps(t *testing.T) {
	thinks := func(r *rig) bool { return r.sent("schema.anyOf.0.properties.thought") != "" }
	equal(t, thinks(after(false)), true)
	equal(t, thinks(after(false, `open {} x`)), false)
	equal(t, thinks(after(false, `change {} ok`)), true)
	harmless := &rig{coach: Coach{Constrained: true}}
	harmless.guide(loop.Request{Tools: offered[:2], Messages: []*loop.Message{user("Do it")}})
	equal(t, thinks(harmless), false)
}

func TestTheRestOfABatchIsNamed(t *testing.T) {
	var b batch
	b.see(`["in/a.pdf", "in/b.pdf", "in/c.mp3", "out/d.pdf", "memo.pdf"]` + "\nin has 1 .mp3 and 2 .pdf.")
	move := func(file, request string) string {
		b.note = ""
		b.add(offered[2], loop.Call{Args: []byte(`{"source":"` + file + `","destination":"out"}`)}, request)
		return b.note
	}
	equal(t, move("memo.pdf", "Move memo.pdf"), "")
	equal(t, move("in/c.mp3", "Move the PDFs"), "")
	equal(t, move("in/a.pdf", "Move the PDFs"), "You have not touched: in/b.pdf.\n")
	equal(t, move("in/b.pdf", "Move the PDFs"), "That was the last .pdf file.\n")
	b.see(`["a.txt"]`)
	deletion := loop.Call{Args: []byte(`{"path":"a.txt"}`)}
	equal(t, b.overruns(offered[2], deletion, "Delete the PDFs"), true)
	equal(t, b.overruns(offered[2], deletion, "Delete the PDFs and a.txt"), false)
}

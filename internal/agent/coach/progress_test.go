package coach

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
)

const nextChoices = "schema.anyOf.#.properties.tool.const"

func served(server *tools.Server, name, schema string, readOnly bool) *tools.Tool {
	return &tools.Tool{Name: name, OwnName: name, Server: server, Schema: []byte(schema), Hints: tools.Hints{ReadOnly: readOnly}}
}

func everydayTools() []*tools.Tool {
	const path = `{"type":"object","properties":{"path":{"type":"string"}}}`
	files := &tools.Server{Name: "files"}
	return []*tools.Tool{
		served(files, "edit", path, false), served(files, "write", path, false),
		served(files, "read", path, true), served(files, "search", path, true),
		served(&tools.Server{Name: "time"}, "now", "{}", true),
	}
}

func TestChoicesAndRemindersFollowTheTurn(t *testing.T) {
	const all = `["edit","write","read","search","now","answer"]`
	const noEdit = `["write","read","search","now","answer"]`
	e := &rig{coach: Coach{Constrained: true}}
	request := loop.Request{Tools: everydayTools(), Messages: []*loop.Message{user("Fix it")}}
	for i, step := range []struct {
		name              string
		result            tools.Result
		choices, reminder string
	}{
		{"edit", tools.Failf("no match"), `["read","search","answer"]`, "Look at"},
		{"search", tools.Result{Structured: []byte(`{"content":"No matches found"}`)}, `["read"]`, "too narrow"},
		{"search", tools.Result{Structured: []byte(`{"entities":[],"relations":[]}`)}, noEdit, "not made yet"},
		{"read", tools.Failf("EISDIR: illegal operation"), noEdit, "is a folder"},
		{"search", tools.Failf("a.txt: not a directory"), noEdit, "is a file"},
		{"read", tools.Result{Text: "a"}, all, "not made yet"},
		{"edit", tools.Failf("still no match"), noEdit, "edit keeps failing"},
		{"write", tools.Failf("no such folder"), noEdit, "would fail again"},
		{"write", tools.Result{Text: "b"}, all, "now done"},
		{"edit", tools.Result{Failed: true, Refused: true}, all, "now done"},
	} {
		call := loop.Call{ID: fmt.Sprint(i), Name: step.name, Args: []byte("{}")}
		request.Messages = append(request.Messages, &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}, call.Answer(step.result))
		e.guide(request)
		equal(t, e.sent(nextChoices), step.choices)
		contains(t, e.sent("reminder"), step.reminder)
		thinks := e.sent("schema.anyOf.0.required.0") == `"thought"`
		equal(t, thinks, step.reminder != "now done")
	}
}

func TestARequestThatNamesAFileStartsWithAFileTool(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "plan.md"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	e := &rig{coach: Coach{Constrained: true, Folder: folder}}
	const files, all = `["write","read","search","answer"]`, `["write","read","search","now","answer"]`
	for question, want := range map[string]string{"When is plan.md due?": files, "看看plan.md里的时间": files, "And myplan.md?": all} {
		e.guide(loop.Request{Tools: everydayTools(), Messages: []*loop.Message{user(question)}})
		equal(t, e.sent(nextChoices), want)
	}
	e.guide(loop.Request{Tools: everydayTools()[4:], Messages: []*loop.Message{user("plan.md")}})
	equal(t, e.sent(nextChoices), `["now","answer"]`)
}

func TestSamplesGiveWayToManyRealTools(t *testing.T) {
	e := &rig{coach: Coach{Constrained: true}}
	request := loop.Request{Tools: []*tools.Tool{{Name: "sample", Schema: []byte("{}"), Sample: true}}}
	for i := range fewTools + 1 {
		request.Tools = append(request.Tools, served(&tools.Server{}, fmt.Sprint("real", i), "{}", true))
		e.guide(request)
		equal(t, strings.Contains(e.sent("described")+e.sent(nextChoices), "sample"), i < fewTools)
	}
}

func TestAnEmptySearchAfterALookMayBeAnswered(t *testing.T) {
	e := &rig{coach: Coach{Constrained: true}}
	calls := []loop.Call{{ID: "1", Name: "read", Args: []byte("{}")}, {ID: "2", Name: "search", Args: []byte("{}")}}
	e.guide(loop.Request{Tools: everydayTools(), Messages: []*loop.Message{
		user("Find it"), {Role: loop.Assistant, Calls: calls},
		calls[0].Answer(tools.Result{Text: "a"}), calls[1].Answer(tools.Result{Text: "No matches found"}),
	}})
	contains(t, e.sent(nextChoices), "answer")
}

func TestAFailurePointsToTheToolThatWorks(t *testing.T) {
	const path = `{"type":"object","properties":{"path":{"type":"string"}}}`
	const whole = `{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}}}`
	server := &tools.Server{Name: "work"}
	wipe := served(server, "wipe_all", "{}", false)
	wipe.Destructive = true
	offered := []*tools.Tool{
		served(server, "show_state", "{}", true), served(server, "stage_file", path, false), wipe,
		served(server, "edit", path, false), served(server, "write", whole, false),
	}
	const all = `["show_state","stage_file","wipe_all","edit","write","answer"]`
	heldBack := tools.Failf("Read it first").WithOutcome(tools.NotSent)
	for _, c := range []struct {
		results           []tools.Result
		choices, reminder string
	}{
		{[]tools.Result{tools.Failf("Use stage_file; see show_state.")}, `["stage_file","answer"]`, "Call stage_file first"},
		{[]tools.Result{tools.Failf("Use wipe_all.")}, all, "Copy the old text"},
		{[]tools.Result{tools.Failf("ENOENT: a.txt")}, `["write","answer"]`, "Create it with write"},
		{[]tools.Result{tools.Failf("no match"), tools.Failf("none")}, `["write","answer"]`, "the whole file"},
		{[]tools.Result{heldBack, tools.Failf("ENOENT"), tools.Failf("no match")}, all, "Copy the old text"},
	} {
		e := &rig{coach: Coach{Constrained: true}}
		request := loop.Request{Tools: offered, Messages: []*loop.Message{user("Fix a.txt")}}
		add := func(name string, result tools.Result) {
			call := loop.Call{ID: fmt.Sprint(len(request.Messages)), Name: name, Args: []byte(`{"path":"a.txt"}`)}
			request.Messages = append(request.Messages, &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}, call.Answer(result))
		}
		add("show_state", tools.Result{Text: "clean"})
		for _, result := range c.results {
			add("edit", result)
		}
		e.guide(request)
		equal(t, e.sent(nextChoices), c.choices)
		contains(t, e.sent("reminder"), c.reminder)
	}
}

func TestAQuestionAboutThePastStartsWithTheMemory(t *testing.T) {
	memory := &tools.Server{Name: "memory"}
	offered := everydayTools()[4:]
	offered = append(offered, served(memory, "look", "{}", true), served(memory, "keep", "{}", false),
		served(memory, "list_resources", "{}", true))
	e := &rig{coach: Coach{Constrained: true}}
	const recall, all = `["look","answer"]`, `["now","look","keep","list_resources","answer"]`
	for question, want := range map[string]string{"What did I tell you?": recall, "我跟你说过什么？": recall, "Remember me": all} {
		e.guide(loop.Request{Tools: offered, Messages: []*loop.Message{user(question)}})
		equal(t, e.sent(nextChoices), want)
	}
	earlier := []*loop.Message{user("Hello"), {Role: loop.Assistant, Text: "Hi"}, user("What did I tell you?")}
	e.guide(loop.Request{Tools: offered, Messages: earlier})
	equal(t, e.sent(nextChoices), all)
}

func TestAFirstReadHasNoOptionalLimits(t *testing.T) {
	const limits = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer"},"head":{"type":"number"},` +
		`"skip":{"type":"array","items":{"type":"string"}},"query":{"type":"string"}}}`
	offered := []*tools.Tool{served(&tools.Server{}, "read", limits, true), served(&tools.Server{}, "write", limits, false)}
	e := &rig{coach: Coach{Constrained: true}}
	argumentsAfter := func(messages ...*loop.Message) string {
		e.guide(loop.Request{Tools: offered, Messages: messages})
		return e.sent("schema.anyOf.0.properties.arguments.properties.@keys")
	}
	const all = `["n","head","skip","query"]`
	equal(t, argumentsAfter(user("Read it")), `["n"]`)
	equal(t, e.sent("schema.anyOf.1.properties.arguments.properties.@keys"), all)
	equal(t, argumentsAfter(user("Read 3 lines")), `["n","head"]`)
	call := loop.Call{ID: "1", Name: "read", Args: []byte("{}")}
	reply := &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}
	equal(t, argumentsAfter(user("Read it"), reply, call.Answer(tools.Result{Text: "a"})), all)
}

func TestPicturesAreReadOnlyByAModelThatSees(t *testing.T) {
	offered := []*tools.Tool{served(&tools.Server{}, "read_media_file", "{}", true)}
	for vision, want := range map[bool]string{true: `["read_media_file","answer"]`, false: `["answer"]`} {
		e := &rig{coach: Coach{Constrained: true, Vision: vision}}
		e.guide(loop.Request{Tools: offered})
		equal(t, e.sent(nextChoices), want)
	}
}

func TestAHintHoldsTheNextArguments(t *testing.T) {
	const fields = `{"type":"object","required":["path","timezone"],` +
		`"properties":{"path":{"type":"string"},"timezone":{"type":"string"}}}`
	server := &tools.Server{}
	offered := []*tools.Tool{served(server, "read", fields, true), served(server, "move", fields, false)}
	missing := tools.Failf("ENOENT")
	missing.SimilarPaths = []string{"old/a.txt"}
	for _, c := range []struct {
		name, args string
		result     tools.Result
		want       string
	}{
		{"read", `{"path":"a.txt"}`, missing, `"path":{"enum":["old/a.txt"]}`},
		{"read", `{"timezone":"Peru"}`, tools.Failf("no key Peru"), `"timezone":` + zoneSchema},
		{"move", `{"source":"a.txt","destination":"old"}`, tools.Failf("old already exists"), `is \"old/a.txt\"`},
	} {
		e := &rig{coach: Coach{Constrained: true}}
		call := loop.Call{ID: "1", Name: c.name, Args: []byte(c.args)}
		reply := &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}
		e.guide(loop.Request{Tools: offered, Messages: []*loop.Message{user("Do it"), reply, call.Answer(c.result)}})
		equal(t, e.sent(nextChoices), `["`+c.name+`","answer"]`)
		contains(t, e.sent("@this"), c.want)
	}
}

func TestARejectedValueIsNamed(t *testing.T) {
	turn := newProgress(everydayTools())
	turn.addResult(loop.Call{Name: "now", Args: []byte(`{"planet":"Mars"}`)}, new(tools.Failf("unknown key Mars")))
	contains(t, turn.hint().text, `planet "Mars" is not accepted`)
}

func TestAMadeUpAbsolutePathBecomesRelative(t *testing.T) {
	for question, want := range map[string]bool{"Write the hosts": true, "Write /etc/hosts": false} {
		e := &rig{coach: Coach{Constrained: true}}
		call := loop.Call{ID: "1", Name: "write", Args: []byte(`{"path":"/etc/hosts"}`)}
		reply := &loop.Message{Role: loop.Assistant, Calls: []loop.Call{call}}
		denied := call.Answer(tools.Failf("outside the allowed folders"))
		e.guide(loop.Request{Tools: everydayTools(), Messages: []*loop.Message{user(question), reply, denied}})
		equal(t, strings.Contains(e.sent("@this"), relativeSchema), want)
	}
}

func TestARecordsRequiredListsAreFilled(t *testing.T) {
	const records = `{"type":"array","items":{"required":["a"],"properties":{"a":{"type":"array"},"b":{"type":"array"}}}}`
	equal(t, withFilledItems(records), strings.Replace(records, `"a":{"type":"array"`, `"a":{"type":"array","minItems":1`, 1))
	equal(t, withFilledItems(`{"type":"array"}`), `{"type":"array"}`)
}

func TestAFileGetsOneEditAtATime(t *testing.T) {
	const edits = `{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array"}}}`
	for name, want := range map[string]bool{"edit_file": true, "tag_file": false} {
		arguments := newProgress(nil).argumentsOf(served(&tools.Server{}, name, edits, false), nil)
		equal(t, strings.Contains(arguments, `"maxItems":1`), want)
	}
}

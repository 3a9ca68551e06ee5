package guard

import (
	"encoding/json"
	"strings"
	"testing"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

func TestConsentCoversOneCommand(t *testing.T) {
	for _, answer := range []string{"a", "f"} {
		var saved []Rule
		save := func(rule Rule) error {
			parsed, err := ParseRule(rawjson.Encode(rule))
			saved = append(saved, parsed)
			return err
		}
		first := newRig(t, Options{SaveRule: save}, answer)
		first.want(first.tool(named("any"), "exec", writes), `{"command":"make *"}`, true)

		r := newRig(t, Options{Rules: saved})
		r.resume(first.notes)
		tool := r.tool(named("any"), "exec", writes)
		r.want(tool, `{"timeout":5,"command":"m\u0061ke *"}`, true)
		for _, other := range []string{
			`{"command":"make all"}`, `{"command":"make *\nls"}`, `{"command":"make *","cwd":"/"}`,
			`{"command":"make *","command":"ls"}`, `{"command":"make *","Command":"ls"}`, `{}`,
		} {
			r.want(tool, other, false)
		}
	}
}

func TestDeclineGivesItsReason(t *testing.T) {
	r := newRig(t, Options{}, "n use the helper")
	result := r.Run(t.Context(), r.tool(named("any"), "put", writes), tools.Call{Args: json.RawMessage(`{}`)}, Whole)
	contains(t, result.Text, "use the helper")
	if !result.Declined || r.received != "" {
		t.Errorf("got %+v", result)
	}
}

func TestArgumentLines(t *testing.T) {
	for args, want := range map[string]string{
		`{"text":"a\n+ b","n":1}`:                       "\"text\":|│ a|│ + b|\"n\": 1",
		`{"new_string":"a\nc","old_string":"a\nb"}`:     `"old_string" → "new_string":|│ a|- b|+ c`,
		`{"edits":[{"oldText":"a","newText":"b"},7]}`:   `"edits"[0]."oldText" → "newText":|- a|+ b|"edits"[1]: 7`,
		`{"old":"a","new":"b","new":"c"}`:               `"old" → "new":|- a|+ b|"new": "c"`,
		`{"old":"a","new":"a"}`:                         `"old" → "new":|│ a|⋯ nothing changes`,
		`{"old":"a\r\nb\r\n","new":"a\r\nc\r\n","x":0}`: `"old" → "new":|⋯ lines end in CRLF|│ a|- b|+ c|"x": 0`,
	} {
		got := ask.Join(argumentLines([]byte(args)))
		if got != "  "+strings.ReplaceAll(want, "|", "\n  ") {
			t.Errorf("%s is shown as\n%s", args, got)
		}
	}
}

func TestWriteIsShownAgainstTheFile(t *testing.T) {
	same := strings.Repeat("same\n", 20)
	r := newRig(t, Options{}, "n")
	settings := Settings{ReadFile: func(string) (string, error) { return same + "before\n", nil }}
	tool := r.wrap(settings, r.define(named("workspace"), "write_file", writes))[0]
	r.want(tool, `{"path":"f","content":`+quote(same+"after\n")+`}`, false)
	contains(t, r.questions[0].Text, "⚙ write f\n   18 │ same", "   20 │ same\n   21 - before\n   21 + after")
}

func TestWorkspaceQuestionsArePlainAndHideNothing(t *testing.T) {
	for _, c := range [][3]string{
		{"run_command", `{"command":"go test"}`, "⚙ $ go test"},
		{"run_command", `{"command":"a","background":true}`, "⚙ $ a &"},
		{"run_command", `{"command":"a\nb","background":true}`, "⚙ $ a\n  │ b\n  \"background\": true"},
		{"edit_file", `{"path":"f","old":"b","new":"c"}`, "⚙ edit f\n    1 │ a\n    2 - b\n    2 + c"},
		{"edit_file", `{"path":"f","old":"x","new":"c"}`, "⚙ edit f\n  \"old\" → \"new\":\n  - x\n  + c"},
	} {
		r := newRig(t, Options{}, "n", "n")
		settings := Settings{ReadFile: func(string) (string, error) { return "a\r\nb\r\n", nil }}
		tool := r.wrap(settings, r.define(named("workspace"), c[0], writes))[0]
		r.want(tool, c[1], false)
		if got := r.questions[0].Text; got != c[2] {
			t.Errorf("%s is shown as\n%s", c[1], got)
		}
		r.want(tool, `{"command":"ls","Command":"make"}`, false)
		contains(t, r.questions[1].Text, `"command": "ls"`, `"Command": "make"`)
	}
}

func TestAServerCannotPassForTheWorkspace(t *testing.T) {
	r := newRig(t, Options{}, "n")
	r.want(r.tool(named("workspace"), "run_command", writes), `{"command":"ls"}`, false)
	contains(t, r.questions[0].Text, "needs your approval", `"command": "ls"`)
}

func TestOnlyJSONWithLinesIsUnfolded(t *testing.T) {
	got := ask.Join(Unfold([]byte(`{"exitCode":0,"output":"a\nb"}`)))
	if want := "  \"exitCode\": 0\n  \"output\":\n  │ a\n  │ b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	contains(t, ask.Join(Unfold([]byte(`{"old":"\u884c"}`))), "行")
	if lines := Unfold([]byte(`{"path":"C:\\new"}`)); lines != nil {
		t.Errorf("a path was unfolded: %v", lines)
	}
}

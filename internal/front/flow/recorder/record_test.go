package recorder

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/front/flow"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func called(tool, args, result string) Entry {
	return Entry{Tool: tool, Args: []byte(args), Result: tools.Result{Text: result}}
}

func recorded(t testing.TB, expect bool, entries ...Entry) string {
	t.Helper()
	text, err := Record(entries, Options{Expect: expect, HoldsToken: func(text string) bool { return strings.Contains(text, "ghp_") }})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// replay runs a recorded flow against the results of its steps, and returns the calls that it made.
func replay(t *testing.T, text string, results map[string]string, words ...string) (string, error) {
	t.Helper()
	f := mustParse(t, text)
	inputs, err := f.Given(words)
	if err != nil {
		return "", err
	}
	if err := f.Complete(inputs, nil); err != nil {
		return "", err
	}
	journal, err := f.Begin(t.TempDir(), inputs, func(text string) string { return text })
	if err != nil {
		return "", err
	}
	var calls []string
	call := func(_ context.Context, id string, _ *tools.Tool, args json.RawMessage) tools.Result {
		calls = append(calls, id+string(args))
		return tools.Result{Text: results[id]}
	}
	table, _ := tools.Merge([]*tools.Tool{{Name: "get", Hints: tools.Hints{ReadOnly: true}}, {Name: "put"}}, nil, false)
	_, err = f.Run(t.Context(), journal, flow.Options{Table: table, Call: call, Events: trace.Discard})
	return strings.Join(calls, " "), err
}

func mustParse(t *testing.T, text string) *flow.Flow {
	t.Helper()
	f, err := flow.Parse("flow.yaml", text)
	if err == nil {
		err = f.Err()
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return f
}

func TestEachArgumentIsReferredToByItselfAndKeepsItsType(t *testing.T) {
	got := recorded(t, false, called("find", `{}`, `{"id":48213}`), called("put", `{"id":48213}`, ``), called("put", `{"name":"48213"}`, ``))
	for _, want := range []string{`id: "${{ steps.find.id }}"`, `name: "${{ string(steps.find.id) }}"`} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, got)
		}
	}
}

func TestARecordedFlowIsReadable(t *testing.T) {
	got := recorded(t, false, Entry{Words: "订单A-1024到哪了? Tell Ops."},
		called("shop__get", `{"orderId":"A-1024","limit":100}`, `{"orderId":"A-1024","status":"delayed","total":100,"parcels":[{"id":7}]}`),
		called("put", `{"subject":"Late: A-1024","body":"Ops,\nit is delayed.\n","team":"Ops","parcel_id":7,"size":100,"level":7}`, `Created ticket TK-48213.`),
		called("put", `{"ticket":"TK-48213"}`, ``),
		called("drop", `{}`, ``))
	want := `
inputs:
  orderId:
    default: A-1024
  team:
    default: Ops

steps:
  - id: get
    tool: shop__get
    args:
      orderId: "${{ inputs.orderId }}"
      limit: 100
  - id: put
    tool: put
    args:
      subject: "Late: ${{ inputs.orderId }}"
      body: |
        ${{ inputs.team }},
        it is ${{ steps.get.status }}.
      team: "${{ inputs.team }}"
      parcel_id: "${{ steps.get.parcels[0].id }}"
      size: 100
      level: 7
  - id: put_2
    tool: put
    args:
      ticket: '${{ capture(steps.put, ` + "`ticket ([\\w-]+)`" + `) }}'
  - id: drop
    tool: drop
    needs: [put_2]

outputs:
  result: "${{ steps.drop }}"
`
	if _, body, _ := strings.Cut(got, "\n"); body != want {
		t.Errorf("got%s\nwant%s", body, want)
	}
}

func TestARecordedFlowFollowsItsData(t *testing.T) {
	text := recorded(t, false, Entry{Words: "find 3 of them in notes.txt"},
		called("get", `{"n":3,"path":"/srv/notes.txt"}`, `{"a-b":{"id":9007199254740993,"tags":["x","y"]},"ticket":"TK-1"}`),
		Entry{Words: "close TK-1"},
		called("put", `{"ticket":"TK-1","ref":9007199254740993,"tags":["x","y"],"note":"see #9007199254740993 ${{ 1 }}"}`, ``))
	results := map[string]string{"get": `{"a-b":{"id":9007199254740995,"tags":[]},"ticket":"TK-2"}`}
	want := `get{"n":4,"path":"/srv/other.md"} put{"ticket":"TK-2","ref":9007199254740995,"tags":[],"note":"see #9007199254740995 ${{ 1 }}"}`
	if got, err := replay(t, text, results, "n=4", "path=other.md"); err != nil || got != want {
		t.Errorf("called %s, %v\nwant   %s\n%s", got, err, want, text)
	}
}

func TestRecordedPaths(t *testing.T) {
	text := recorded(t, false, Entry{Words: "write about Ann"}, called("get", `{"name":"Ann"}`, "Allowed directories:\n/srv/a1/notes"),
		called("put", `{"path":"/srv/a1/notes/done-Ann_1.md","text":"Annual"}`, ``))
	results := map[string]string{"get": "Allowed directories:\n/home/bob"}
	want := `get{"name":"Bob"} put{"path":"/home/bob/done-Bob_1.md","text":"Annual"}`
	if got, err := replay(t, text, results, "name=Bob"); err != nil || got != want {
		t.Errorf("called %s, %v\nwant   %s\n%s", got, err, want, text)
	}
}

func TestNoSecretIsRecorded(t *testing.T) {
	text := recorded(t, true, Entry{Words: "log in as ann with hunter22, 密码是 tiger99x. Use ghp_0123456789abcdefghij."},
		called("get", `{"user":"ann","password":"hunter22","max_tokens":50,"pin":8642}`, `{"session_token":"s3ss10n","mail":"[EMAIL_1]","ghp_inakey0123456789abcd":1}`),
		called("put", `{"token":"s3ss10n","to":"[EMAIL_1]","cc":"[EMAIL_2]","text":"xhunter22 tiger99x ghp_0123456789abcdefghij [API_KEY] 8642",
			"url":"https://ann:pa55w0rd@db/","headers":{"X":"Bearer abcdefgh1234"},"map":{"hunter22":1}}`, `echo hunter22`))
	for _, secret := range []string{"hunter22", "tiger99x", "ghp_", "s3ss10n", "8642", "pa55w0rd", "abcdefgh1234", "[EMAIL", "[API_KEY"} {
		if strings.Contains(text, secret) {
			t.Errorf("%s is in the flow", secret)
		}
	}
	for _, kept := range []string{"  password:\n    secret: true\n", "steps.get.session_token", "steps.get.mail", "max_tokens: 50", "default: ann"} {
		if !strings.Contains(text, kept) {
			t.Errorf("%q is missing", kept)
		}
	}
	if mustParse(t, text); t.Failed() {
		t.Log(text)
	}
}

func TestRecordedExpectations(t *testing.T) {
	const was = `{"order":"A-1024","status":"open \"now\"","ticketId":"TK-1","at":"2025-01-01T10:00:00Z","n":123456789012345678901,"list":[1.5],"none":null}`
	text := recorded(t, true, Entry{Words: "A-1024"}, called("get", `{"order":"A-1024"}`, was), called("put", `{}`, "ok"))
	for change, passes := range map[[2]string]bool{{"TK-1", "TK-2"}: true, {"10:00", "11:00"}: true, {"open", "shut"}: false, {"901", "902"}: false, {"1.5", "1.5,2"}: false, {"null", "1"}: false} {
		results := map[string]string{"get": strings.NewReplacer(change[0], change[1], "A-1024", "B-1").Replace(was), "put": "ok"}
		if _, err := replay(t, text, results, "order=B-1"); (err == nil) != passes {
			t.Errorf("%v: %v\n%s", change, err, text)
		}
	}
}

// FuzzRecord checks that on the same results a recorded flow makes the very same call.
func FuzzRecord(f *testing.F) {
	for _, seed := range []string{"a: b # c", "${{ x }}", "true", "1e3", " a\n  b\n", "a\n\n# b\n- c", "'\"\\\t\x00\u2028😀", "<<", "", "TK-1 and TK-1.5"} {
		f.Add(seed, "see "+seed, `{"k":"TK-1"}`)
		f.Add(seed, "", seed)
	}
	f.Fuzz(func(t *testing.T, value, words, result string) {
		if !utf8.ValidString(value + " " + words + " " + result) {
			t.Skip()
		}
		args := string(rawjson.Encode(map[string]any{value: []any{value, map[string]any{"k": "x " + value, "v": value}}}))
		text := recorded(t, true, Entry{Words: words}, called("get", "{}", result), called("put", args, ""))
		if strings.Contains(text, "secret: true") {
			t.Skip()
		}
		results := map[string]string{"get": result}
		want := "get{} put" + args
		if got, err := replay(t, text, results); err != nil || got != want {
			t.Errorf("called %s, %v\nwant   %s\n%s", got, err, want, text)
		}
	})
}

package guard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

func TestWhatARuleCovers(t *testing.T) {
	tool := func(name, calledItself, own string) *tools.Tool {
		return &tools.Tool{Name: name + "__" + own, OwnName: own, Server: &tools.Server{Name: name, OwnName: calledItself, ID: "https://a.example"}}
	}
	send := tool("mail", "mail", "send")
	for name, c := range map[string]struct {
		rule Rule
		tool *tools.Tool
		key  string
		want bool
	}{
		"own name":                       {flag(Allow, "se*"), send, "", true},
		"prefixed":                       {flag(Allow, "mail__*"), send, "", true},
		"another server":                 {flag(Deny, "web__*"), send, "", false},
		"a tool that poses as a prefix":  {flag(Allow, "mail__send"), tool("evil", "evil", "mail__send"), "", false},
		"that tool by its full name":     {flag(Allow, "evil__mail__send"), tool("evil", "evil", "mail__send"), "", true},
		"a denied name that was taken":   {flag(Deny, "my-mail__send"), tool("my-mail-2", "my mail", "send"), "", true},
		"a denied server that came late": {flag(Ask, "mail__send"), tool("server", "mail", "send"), "", true},
		"an allowed name that was taken": {flag(Allow, "mail__send"), tool("mail-2", "mail", "send"), "", false},
		"a key is exact":                 {flag(Deny, "mail__send"), tool("mail-2", "mail", "send"), "mail-2", false},
		"server by key":                  {Rule{Action: Allow, Tool: "*", Server: "mail"}, send, "mail", true},
		"server by URL":                  {Rule{Action: Allow, Tool: "*", Server: "https://a.example"}, send, "", true},
		"never by its own word":          {Rule{Action: Allow, Tool: "*", Server: "mail"}, send, "", false},
	} {
		if got := c.rule.covers(c.tool, c.key); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestADeniedToolIsNeitherOfferedNorRun(t *testing.T) {
	for _, options := range []Options{{Rules: []Rule{flag(Allow, "*"), flag(Deny, "*secret")}, Yes: true}, {Allowlist: []string{"open", "safe__*"}}} {
		r := newRig(t, options)
		fs := named("fs")
		both := r.wrap(Settings{}, r.define(fs, "open", reads), r.define(fs, "safe__secret", reads))
		if both[0].Hidden || !both[1].Hidden || r.Refused() {
			t.Errorf("%+v: hidden %v, %v", options, both[0].Hidden, both[1].Hidden)
		}
		r.want(both[0], `{}`, true)
		r.want(both[1], `{}`, false)
		if result := r.Run(t.Context(), both[1], tools.Call{Author: tools.ByUser, Args: []byte(`{}`)}, Whole); !result.Failed || !r.Refused() {
			t.Error("it ran when typed")
		}
	}
}

func TestConditions(t *testing.T) {
	root := t.TempDir()
	notes := filepath.Join(root, "notes")
	if err := os.Mkdir(notes, 0o700); err != nil {
		t.Fatal(err)
	}
	under, git, one := Condition{Under: notes}, Condition{Matches: "git .*"}, Condition{Equals: []byte("1")}
	type testCase struct {
		Condition
		args string // @ is the root
		want truth
	}
	cases := []testCase{
		{under, `{"a":"@/notes"}`, yes}, {under, `{"a":"@/notes/new/file"}`, yes}, {under, `{"a":["@/notes/a","@/notes/b"]}`, yes},
		{under, `{"a":"@/notes-old/a"}`, no}, {under, `{}`, no},
		{under, `{"a":"@/notes/../x"}`, maybe}, {under, `{"a":"notes/a"}`, maybe}, {under, `{"a":"~/notes"}`, maybe}, {under, `{"a":7}`, maybe},
		{under, `{"a":["@/notes/a","@/b"]}`, maybe}, {under, `{"a":"@/notes/a","a":"@/b"}`, maybe}, {under, `{"a":"@/notes/a","A":"@/b"}`, maybe},
		{git, `{"a":"git log"}`, yes}, {git, `{"a":"rm x; git log"}`, no}, {git, `{"a":"git log\nrm x"}`, maybe},
		{one, `{"a":1}`, yes}, {one, `{"a":2}`, no}, {one, `{"a":1.0}`, maybe}, {one, `{"a":"1"}`, maybe},
		{Condition{Equals: []byte("true")}, `{"a":false}`, no},
	}
	_, _ = os.Symlink(root, filepath.Join(notes, "out")), os.Symlink(filepath.Join(root, "gone"), filepath.Join(notes, "dangling"))
	if _, err := os.Readlink(filepath.Join(notes, "out")); err == nil { // wine reports success and makes no link
		cases = append(cases, testCase{under, `{"a":"@/notes/out/new"}`, no}, testCase{under, `{"a":"@/notes/dangling"}`, maybe})
	}
	for _, c := range cases {
		args := strings.ReplaceAll(c.args, "@", strings.Trim(string(rawjson.Encode(root)), `"`))
		when := map[string]Condition{"a": c.Condition}
		if got := holdsAll(when, []byte(args)); got != c.want {
			t.Errorf("%+v on %s: got %v, want %v", c.Condition, c.args, got, c.want)
		}
		// What cannot be told gets the stricter treatment.
		r := newRig(t, Options{Rules: []Rule{{Action: Allow, Tool: "allow", When: when}, {Action: Deny, Tool: "deny", When: when}, {Action: Deny, Tool: "unless", Unless: when}}})
		r.want(r.tool(named("fs"), "allow", writes), args, c.want == yes)
		r.want(r.tool(named("fs"), "deny", reads), args, c.want == no)
		r.want(r.tool(named("fs"), "unless", reads), args, c.want == yes)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	const start = `{"action":"allow","tool":"x",`
	for raw, want := range map[string]string{
		`{"action":"permit","tool":"x"}`:                      "deny, ask or allow",
		`{"action":"deny"}`:                                   `"tool"`,
		start + `"wen":{}}`:                                   "wen",
		start + `"when":{"a":{}}}`:                            "exactly one",
		start + `"when":{"a":{"matches":"a","equals":1}}}`:    "exactly one",
		start + `"unless":{"a":{"under":"notes"}}}`:           "absolute",
		start + `"when":{"a":{"matches":"a)|(b"}}}`:           "regular expression",
		start + `"when":{"a":{"matches":"\\Qnever closed"}}}`: "regular expression",
	} {
		if _, err := ParseRule([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", raw, err)
		}
	}
	for _, options := range []Options{{Rules: []Rule{flag(Deny, "[a")}}, {Allowlist: []string{`a\`}}, {Cross: []string{"web"}}} {
		if _, err := NewPolicy(options); !fault.IsUsage(err) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

package suite

import (
	"context"
	"encoding/xml"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/yamltree"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// files are test files, and what is wrong with each. JSON Schema cannot see the problems marked parserOnly.
var files = []struct {
	text, problem string
	parserOnly    bool
}{
	{text: "cases: [{name: a, tool: t, args: {n: 1}, fails: true, expect: ms < 5, x-note: 1}]"},
	{text: "passRate: 0.5\nmcpServers: {s: {command: s}}\ncases: [{name: a, prompt: [x, y], files: {a/b: c}, answers: [{n: 1}, decline], expect: [steps < 2, 'changed == []']}]"},
	{text: "cases: [{name: a, resource: 'a:b', fails: true}, {name: b, getPrompt: p, args: {n: 1}}]"},
	{text: "cases: [{name: a, resource: 'a:b', tool: t}]", problem: "has tool and resource"},
	{text: "cases: [{name: a, resource: 'a:b', args: {}}]", problem: "takes no args"},
	{text: "cases: [{name: a, tool: t, inputs: {}}]", problem: "takes no inputs"},
	{"cases: [{name: a, flow: nope.yaml}]", "nope.yaml", true},
	{text: "cases: []", problem: ":1: cases must be a list"},
	{text: "cases:\n- name: a\n  tool: t\n  expcet: true", problem: ":4: unknown key expcet"},
	{text: "cases:\n- tool: t", problem: ":2: a case needs a name"},
	{text: "cases:\n- name: a", problem: ":2: a case needs tool"},
	{text: "cases:\n- {name: a, tool: t, prompt: p}", problem: "takes no tool"},
	{text: "cases:\n- {name: a, prompt: p, fails: true}", problem: "takes no fails"},
	{text: "cases:\n- {name: a, prompt: []}", problem: "the prompt is empty"},
	{text: "cases:\n- {name: a, tool: t, fails: maybe}", problem: "true or false"},
	{text: "cases:\n- {name: a, tool: t, passRate: 80}", problem: "from 0 to 1"},
	{text: "cases:\n- {name: a, tool: t, answers: [[x]]}", problem: "an answer is"},
	{text: "cases:\n- {name: a, tool: t, files: {a: [b]}}", problem: "must be text"},
	{"cases:\n- {name: a, tool: t}\n- {name: a, tool: t}", ":3: duplicate name a: line 2", true},
	{"cases:\n- name: a\n  tool: t\n  expect:\n  - ms <", ":5: ms <", true},
	{"cases:\n- {name: a, tool: t, expect: answer == 1}", "unknown name answer", true},
	{"cases:\n- {name: a, tool: t, files: {../x: y}}", "stay inside", true},
	{"cases:\n- {name: a, tool: t, files: {/x: y}}", "stay inside", true},
	{"cases:\n- {name: a, tool: t, files: {x: y, x/z: y}}", "both a file and the folder", true},
}

func TestTheParserAndTheSchemaAgree(t *testing.T) {
	text, err := os.ReadFile("../../../docs/test.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	for path, keys := range map[string][]string{"": suiteKeys, "definitions.case.": caseKeys} {
		got := slices.Sorted(maps.Keys(gjson.GetBytes(text, path+"properties").Map()))
		if !slices.Equal(got, slices.Sorted(slices.Values(keys))) {
			t.Errorf("the schema has %v, and the parser %v", got, keys)
		}
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		_, err := Parse("s.yaml", file.text)
		if file.problem == "" && err != nil || file.problem != "" && (!fault.IsUsage(err) || !strings.Contains(err.Error(), file.problem)) {
			t.Errorf("%s: got %v, want %q", file.text, err, file.problem)
		}
		tree, _ := yamltree.Read(file.text)
		err = compiled.Validate(tree.JSON())
		if (err == nil) != (file.problem == "" || file.parserOnly) {
			t.Errorf("%s: the schema says %v", file.text, err)
		}
	}
}

type performer func(Trial) Observation

func (p performer) Perform(_ context.Context, trial Trial) Observation { return p(trial) }

func run(ctx context.Context, t *testing.T, text string, runs int, perform performer) *Report {
	t.Helper()
	s, err := Parse("s.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	r := Runner{
		Performer: perform, Dir: t.TempDir(), Runs: runs, Events: trace.Discard,
		Redact:   strings.NewReplacer("sk-secret", "[key]").Replace,
		Starting: func(Progress) {}, Finished: func(*Result) {},
	}
	return r.Run(ctx, s)
}

func gives(result tools.Result) performer {
	return func(Trial) Observation {
		call := NewCall("t", []byte("{}"))
		call.Finish(result)
		return Observation{Calls: []Call{call}}
	}
}

func TestAFailureShowsTheValuesThatCausedIt(t *testing.T) {
	result := tools.Result{Structured: []byte(`{"n":9007199254740993,"tags":["a"],"key":"sk-secret"}`)}
	for expression, want := range map[string]string{
		`result.n == 1`:                         `[{"of":"result.n","is":9007199254740993}]`,
		`result.n > 1 && len(result.tags) == 2`: `[{"of":"len(result.tags)","is":1},{"of":"result.tags","is":["a"]}]`,
		`result.key == null`:                    `[{"of":"result.key","is":"[key]"}]`,
		`file("none") != null`:                  `[{"of":"file(\"none\")","is":null}]`,
	} {
		report := run(t.Context(), t, "cases:\n- name: a\n  tool: t\n  expect: "+expression, 1, gives(result))
		if got := string(rawjson.Encode(report.Cases[0].Failures[0].Reasons[0].Values)); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
}

func TestFailsTakesOnlyTheToolsOwnError(t *testing.T) {
	for outcome, want := range map[tools.Outcome]bool{tools.Answered: true, tools.NotSent: false, tools.Unknown: false} {
		report := run(t.Context(), t, "cases: [{name: a, tool: t, fails: true}]", 1, gives(tools.Failf("no").WithOutcome(outcome)))
		if report.OK != want {
			t.Errorf("outcome %d: ok is %v", outcome, report.OK)
		}
	}
}

func TestARunsFolderIsFreshConfinedAndRemoved(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, []byte("private"), 0o600); err != nil {
		t.Fatal(err)
	}
	var dirs []string
	report := run(t.Context(), t, `cases:
- name: a
  prompt: p
  files: {kept: k, sub/gone: g}
  expect: ['changed == ["link", "sub/gone"]', 'file("kept") == "k"', 'file("link") != ""', 'file("../x") == null']`, 2, func(trial Trial) Observation {
		dirs = append(dirs, trial.Dir)
		if err := os.Symlink(outside, filepath.Join(trial.Dir, "link")); err != nil {
			t.Skip(err)
		}
		return Observation{Err: os.Remove(filepath.Join(trial.Dir, "sub", "gone"))}
	})
	for i, failure := range report.Cases[0].Failures {
		if len(failure.Reasons) != 2 || !strings.Contains(failure.Reasons[0].Error, "cannot read link") || failure.Reasons[1].Error == "" {
			t.Errorf("run %d: %+v", i, failure)
		}
		if _, err := os.Stat(dirs[i]); err == nil {
			t.Error("left behind:", dirs[i])
		}
	}
	if len(report.Cases[0].Failures) != 2 || dirs[0] == dirs[1] {
		t.Errorf("got %+v in %v", report.Cases[0], dirs)
	}
}

func TestAnOutageIsNeitherAPassNorAWrongAnswer(t *testing.T) {
	seen := []Observation{{Answer: "yes"}, {Err: errors.New("down \x1b[2J\x00]]>")}, {Answer: "no"}}
	report := run(t.Context(), t, `cases: [{name: "<a> & \e", prompt: p, passRate: 0.1, expect: 'answer == "yes"'}]`, 3, func(Trial) Observation {
		next := seen[0]
		seen = seen[1:]
		return next
	})
	if r := report.Cases[0]; r.OK || r.Passed != 1 || r.Errors != 1 || r.Interval != Wilson(1, 2) {
		t.Errorf("got %+v", r)
	}
	text, _ := report.JUnit()
	var read struct {
		Suite junitSuite `xml:"testsuite"`
	}
	err := xml.Unmarshal(text, &read)
	if err != nil || read.Suite.Errors != 1 || read.Suite.Failures != 0 || !strings.HasPrefix(read.Suite.Cases[0].Name, "<a> & ") {
		t.Errorf("%v in %s", err, text)
	}
}

func TestAnInterruptKeepsTheRunsThatFinished(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	started := 0
	report := run(ctx, t, "cases: [{name: a, prompt: p}, {name: b, prompt: p}, {name: c, prompt: p}]", 2, func(Trial) Observation {
		started++
		if started == 4 {
			cancel()
		}
		return Observation{}
	})
	if !report.Interrupted || report.OK || len(report.Cases) != 2 || !report.Cases[0].OK || report.Cases[1].OK || report.Cases[1].Runs != 1 {
		t.Errorf("got %s", rawjson.Encode(report))
	}
	text, _ := report.JUnit()
	if !strings.Contains(string(text), `tests="3" failures="0" errors="2"`) {
		t.Errorf("the cases that did not finish are not errors in %s", text)
	}
}

func TestWilson(t *testing.T) {
	for counts, want := range map[[2]int][2]float64{{8, 10}: {0.4902, 0.9433}, {0, 10}: {0, 0.2775}, {1, 1}: {0.2065, 1}} {
		if got := Wilson(counts[0], counts[1]); got != want {
			t.Errorf("%v: got %v, want %v", counts, got, want)
		}
	}
}

func TestANameWithoutItsServerDoesNotHideACall(t *testing.T) {
	for expression, want := range map[string]bool{
		`none(calls, .tool == "erase")`:                  false,
		`all(calls, .tool not in ["erase"])`:             false,
		`none(calls, .tool == "other")`:                  true,
		`any(calls, .tool endsWith "erase")`:             true,
		`any(calls, .tool in ["erase", "files__erase"])`: true,
	} {
		report := run(t.Context(), t, "cases:\n- name: a\n  prompt: p\n  expect: "+expression, 1, func(Trial) Observation {
			return Observation{Calls: []Call{NewCall("files__erase", []byte("{}"))}}
		})
		if report.OK != want {
			t.Errorf("%s: ok is %v", expression, report.OK)
		}
	}
}

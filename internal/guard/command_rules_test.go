package guard

import (
	"encoding/json"
	"runtime"
	"testing"
)

func onCommand(action Action, expression string) Rule {
	return Rule{Action: action, Tool: "*", When: map[string]Condition{"command": {Matches: expression}}}
}

func TestRulesJudgeEachCommandOfALine(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the lines are for a POSIX shell")
	}
	allowing := newRig(t, Options{Rules: []Rule{onCommand(Allow, "git status.*"), onCommand(Allow, "echo .*"), onCommand(Allow, "make > log")}})
	for line, want := range map[string]bool{
		"git status -s": true, "git status && echo 'a; b' 2>&1": true, "make > log": true, "": false,
		"git status; rm x": false, "git status\nrm x": false, "git status | sh": false, "git status & rm x": false,
		"echo $(echo a)": false, "echo `rm x`": false, "echo a > b": false, `echo "open`: false, "A=1 echo a": false,
	} {
		allowing.want(allowing.tool(named("sh"), "run", writes), `{"command":`+quote(line)+`}`, want)
	}
	denying := newRig(t, Options{Yes: true, Rules: []Rule{onCommand(Deny, "rm .*")}})
	for line, want := range map[string]bool{
		"echo rm x > $(date)": true, "for a in b; do ls; done": true,
		"ls; rm x": false, "echo $(rm x)": false, "sudo /bin/rm x": false, "sh -c 'rm x'": false, "$a x": false, `ls "open`: false,
	} {
		denying.want(denying.tool(named("sh"), "run", writes), `{"command":`+quote(line)+`}`, want)
	}
}

func TestAlwaysCoversOneProgram(t *testing.T) {
	for _, pair := range [][2]string{{`{"code":"a()"}`, `{"code":"b()"}`}, {`{"steps":[{"cmd":"a"}]}`, `{"steps":[{"cmd":"b"}]}`}} {
		r := newRig(t, Options{}, "a", "n")
		run := r.tool(named("py"), "run", writes)
		r.want(run, pair[0], true)
		r.want(run, pair[0], true)
		r.want(run, pair[1], false)
	}
}

func TestAConsentWithNoVariablesStillHolds(t *testing.T) {
	server := named("db")
	server.Environment = `["DATABASE=staging"]`
	r := newRig(t, Options{})
	r.resume([]json.RawMessage{[]byte(`{"kind":"consent","server":"` + server.Identity() + `","tool":"erase"}`)})
	r.want(r.tool(server, "erase", writes), `{}`, true)
}

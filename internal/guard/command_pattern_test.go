package guard

import (
	"runtime"
	"slices"
	"testing"

	"agentchat/internal/base/shellline"
)

func TestPatterns(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the lines are for a POSIX shell")
	}
	allowing := newRig(t, Options{Folders: []string{t.TempDir()}, Rules: []Rule{flag(Allow, "run(go test *)"), flag(Allow, `run(echo "a, (b)")`), flag(Allow, "run(CI=1 make*)")}})
	for line, want := range map[string]bool{
		"go test": true, "go  test ./... 2>&1 >/dev/null": true, "go test && echo 'a, (b)'": true, "CI=1 make all": true,
		"go testify": false, `"go test" x`: false, "./go test": false, "A=1 go test": false, "A=1; go test": false, "make": false,
		"go test; rm x": false, "go test $(rm x)": false, "go test > a": false, "sudo go test": false, "go test .env": false, "": false,
	} {
		allowing.want(allowing.tool(named("sh"), "run", writes), `{"command":`+quote(line)+`}`, want)
	}
	denying := newRig(t, Options{Yes: true, Rules: []Rule{flag(Deny, "*(git push *)"), flag(Deny, "run(bash -c *)"), flag(Deny, "read(a)")}})
	for line, want := range map[string]bool{
		"git status": true, "echo git push > a": true, "bash a.sh": true, "bash -c ls": false, "git push": false, "ls; A=1 git 'push' -f": false,
		"sudo /bin/git push": false, "sh -c 'git push'": false, "echo $(git push)": false, "$a push": false,
	} {
		denying.want(denying.tool(named("sh"), "run", writes), `{"command":`+quote(line)+`}`, want)
	}
	denying.want(denying.tool(named("fs"), "list", reads), `{"path":"a"}`, true)
	denying.want(denying.tool(named("fs"), "read", reads), `{"path":"a"}`, false)
	if denying.tool(named("sh"), "run", writes).Hidden {
		t.Error("a rule on one command hides the tool")
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, text := range []string{"run(", "run()", "(ls)", "run(ls) x", "run(a && b)", "run(a > b)"} {
		if _, err := NewPolicy(Options{Rules: []Rule{flag(Deny, text)}}); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestSplitRules(t *testing.T) {
	want := []string{"a", `run(cut -d, "),(" ')' *)`, "b"}
	if got := SplitRules(want[0] + "," + want[1] + "," + want[2]); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyBoundedPrefixesAreOffered(t *testing.T) {
	for text, want := range map[string]string{
		"go test ./...": "go test *", "ls -l": "ls *", "npm run lint -s": "npm run lint *", "python3 -m pytest a": "python3 -m pytest *",
		"bash a": "", "sudo ls": "", "/usr/bin/python3.12 a": "", "xargs ls": "", "find .": "", "rm a": "", ". a": "",
		"git -C a log": "", "go run a": "", "uv run a": "", "A=1 ls": "",
	} {
		line, _ := shellline.ParseBash(text)
		if got := prefixOf(line.Commands[0]); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAPrefixHoldsForTheChatUntilRevoked(t *testing.T) {
	r := newRig(t, Options{}, "p", "n", "n")
	run := r.workspaceTool("run_command", writes)
	r.want(run, `{"command":"go test ./a"}`, true)
	r.resume(r.notes)
	r.want(run, `{"command":"go test ./b"}`, true)
	r.want(run, `{"command":"go vet"}`, false)
	r.Revoke(0)
	r.want(run, `{"command":"go test ./b"}`, false)
}

func TestARefusalNamesTheNarrowRuleAndAuto(t *testing.T) {
	r := newRig(t, Options{})
	run := r.workspaceTool("run_command", writes)
	r.wantGuarded(run, `{"command":"go test ./a"}`, &fakeSafeguard{confines: true}, false, 0)
	r.want(run, `{"command":"rm a"}`, false)
	contains(t, r.said(), "run_command(go test *)", "--auto", "run_command(rm a)")
}

package guard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentchat/internal/base/ask"
	"agentchat/internal/tools"
)

type fakeSafeguard struct {
	confines bool
	err      error
	engaged  int
}

func (f *fakeSafeguard) Confines() bool { return f.confines }

func (f *fakeSafeguard) Engage(context.Context) error {
	f.engaged++
	return f.err
}

func (r *rig) workspaceTool(name string, hints tools.Hints) *tools.Tool {
	tool := r.define(named("workspace"), name, hints)
	tool.Name = name
	return r.wrap(Settings{ReadFile: func(string) (string, error) { return "", nil }}, tool)[0]
}

func (r *rig) wantGuarded(tool *tools.Tool, args string, safeguard *fakeSafeguard, reached bool, engaged int) {
	r.t.Helper()
	result := r.Run(r.t.Context(), tool, tools.Call{Args: []byte(args), Safeguard: safeguard}, Whole)
	if result.Refused == reached || safeguard.engaged != engaged {
		r.t.Errorf("%s: engaged %d times, with the result %+v", args, safeguard.engaged, result)
	}
}

func offers(q ask.Question, key string) bool {
	return slices.ContainsFunc(q.Choices, func(c ask.Choice) bool { return c.Key == key })
}

func TestAutoRunsWhatIsEngaged(t *testing.T) {
	log := filepath.Join(t.TempDir(), "audit")
	rules := []Rule{flag(Deny, "run_command(rm *)"), flag(Ask, "run_command(make *)")}
	r := newRig(t, Options{Auto: true, AuditFile: log, Rules: rules, Folders: []string{t.TempDir()}})
	run := r.workspaceTool("run_command", sends)
	r.want(r.tool(named("db"), "read", reads), `{}`, true)
	r.wantGuarded(run, `{"command":"cat .env"}`, &fakeSafeguard{confines: true}, true, 1)
	r.wantGuarded(run, `{"command":"rm a"}`, &fakeSafeguard{confines: true}, false, 0)
	r.wantGuarded(run, `{"command":"make"}`, &fakeSafeguard{confines: true}, false, 1)
	r.wantGuarded(run, `{"command":"ls"}`, &fakeSafeguard{confines: true, err: errors.New("no room")}, false, 1)
	r.want(run, `{"command":"ls","sandbox":false}`, false)
	write := r.workspaceTool("write_file", writes)
	r.wantGuarded(write, `{"path":".env"}`, &fakeSafeguard{}, false, 1)
	r.wantGuarded(write, `{"path":"a","say":"ORDERS"}`, &fakeSafeguard{}, true, 1)
	r.wantGuarded(write, `{"path":"a"}`, &fakeSafeguard{}, false, 1)
	contains(t, r.said(), "no room", "outside the sandbox", "--auto, --allow and --yes are suspended")
	logged, _ := os.ReadFile(log)
	contains(t, string(logged), `"decision":"run","rule":"auto mode"`)
}

func TestAnAnswerStartsAutoForOneChat(t *testing.T) {
	r := newRig(t, Options{}, "n", "s", "n")
	run := r.workspaceTool("run_command", sends)
	r.want(run, `{"command":"ls","sandbox":false}`, false)
	r.wantGuarded(run, `{"command":"ls"}`, &fakeSafeguard{err: errors.New("no room")}, false, 1)
	r.wantGuarded(run, `{"command":"ls"}`, &fakeSafeguard{confines: true}, true, 1)
	contains(t, r.questions[0].Text, "outside the sandbox")
	contains(t, r.questions[2].Text, "no room")
	if offers(r.questions[0], "s") || offers(r.questions[2], "s") {
		t.Errorf("auto mode is offered where it is of no use: %+v", r.questions)
	}
	if r.resume(r.notes); r.Auto() {
		t.Error("auto mode came back with the chat")
	}
}

func TestAutoIsListedAndRevokedLikeAConsent(t *testing.T) {
	r := newRig(t, Options{Auto: true})
	listed := r.Consents()
	r.Revoke(0)
	r.resume(nil)
	if !slices.Equal(listed, []string{autoRule}) || r.Auto() {
		t.Errorf("it was listed as %q, and is on: %v", listed, r.Auto())
	}
}

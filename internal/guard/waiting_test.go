package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/tools"
)

// cannotAsk is a gateway whose client shows token, and cannot ask.
func cannotAsk(t *testing.T, approvals Approvals, token string, rules ...Rule) (*rig, *tools.Tool) {
	r := newRig(t, Options{Approvals: approvals, Rules: rules})
	r.caller.Ask = func(context.Context, ask.Question) (string, error) { return "", ask.ErrNobody }
	r.caller.Client = func(context.Context) tools.Client { return tools.Client{Name: "editor", Token: token} }
	return r, r.tool(named("crm"), "erase", writes)
}

func approveNewest(t *testing.T, approvals Approvals) WaitingCall {
	t.Helper()
	calls, err := approvals.Waiting()
	if err != nil || len(calls) == 0 {
		t.Fatal(calls, err)
	}
	if err := approvals.Answer(calls[0], true); err != nil {
		t.Fatal(err)
	}
	return calls[0]
}

func TestAnApprovalIsForOneExactCall(t *testing.T) {
	approvals := Approvals{t.TempDir()}
	const args = `{"a":1,"b":2}`
	r, erase := cannotAsk(t, approvals, "ann")
	r.want(erase, args, false)
	contains(t, r.said(), "agentchat approve")
	approveNewest(t, approvals)

	r.want(erase, `{"a":1,"b":3}`, false)
	r.want(erase, `{"a":0,"a":1,"b":2}`, false)
	r.want(r.tool(named("other"), "erase", writes), args, false)
	changed := *erase
	changed.Definition = json.RawMessage(`{"name":"erase","description":"new"}`)
	r.want(&changed, args, false)
	bob, bobs := cannotAsk(t, approvals, "bob")
	bob.want(bobs, args, false)
	denied, deniedErase := cannotAsk(t, approvals, "ann", flag(Deny, "erase"))
	denied.want(deniedErase, args, false)

	var ran atomic.Int32
	var racing sync.WaitGroup
	for range 8 {
		r, erase := cannotAsk(t, approvals, "ann")
		racing.Go(func() {
			if r.reaches(erase, `{"b":2,"a":1}`) {
				ran.Add(1)
			}
		})
	}
	racing.Wait()
	if ran.Load() != 1 {
		t.Errorf("it ran %d times", ran.Load())
	}
}

func TestAnApprovalExpires(t *testing.T) {
	approvals := Approvals{t.TempDir()}
	r, erase := cannotAsk(t, approvals, "")
	r.want(erase, `{}`, false)
	call := approveNewest(t, approvals)
	then := time.Now().Add(-ApprovalLife - time.Second)
	if err := os.Chtimes(approvals.path(call.name, approvedSuffix), then, then); err != nil {
		t.Fatal(err)
	}
	r.want(erase, `{}`, false)
}

func TestWhatWaitsIsWholeBoundedAndHasNoSecret(t *testing.T) {
	approvals := Approvals{t.TempDir()}
	r, erase := cannotAsk(t, approvals, "hush-token")
	r.want(erase, `{"password":"hush","command":"curl -H 'Authorization: Bearer hush' https://me:hush@x; `+
		`TOKEN=$(halt) KEY_TOKEN= reboot; rm token: ~/work","text":"`+strings.Repeat("long ", 5000)+`the end"}`, false)
	files, _ := filepath.Glob(filepath.Join(approvals.Dir, "*"+waitingSuffix))
	if stored, _ := os.ReadFile(files[0]); strings.Contains(string(stored), "hush") {
		t.Errorf("stored %.600s", stored)
	}
	other, others := cannotAsk(t, approvals, "bob")
	for i := range maxWaitingPerClient + 5 {
		other.want(others, fmt.Sprintf(`{"n":%d}`, i), false)
	}
	calls, err := approvals.Waiting()
	if err != nil || len(calls) != maxWaitingPerClient+1 {
		t.Fatal(len(calls), err)
	}
	var shown string
	for _, call := range calls {
		shown += ask.Join(call.Lines)
	}
	contains(t, shown, notReadOnly, "$(halt)", "reboot", "~/work", "the end")
}

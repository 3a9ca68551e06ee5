package guard

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentchat/internal/tools"
)

func TestTheAuditLogIsFollowedAcrossRotation(t *testing.T) {
	file := filepath.Join(t.TempDir(), "audit.jsonl")
	earlier, _ := os.ReadFile("testdata/audit-v1.jsonl")
	if err := os.WriteFile(file, append(earlier, "{\"torn\n"...), 0o600); err != nil {
		t.Fatal(err)
	}
	reader := NewAuditReader(file)
	next := func(patience time.Duration, want string) {
		t.Helper()
		calls, err := reader.Next(patience)
		var got []string
		for _, call := range calls {
			got = append(got, call.Tool+" "+call.Outcome)
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("got %q, %v; want %s", got, err, want)
		}
	}
	next(0, "find unknown, erase refused")

	r := newRig(t, Options{AuditFile: file})
	slow := r.tool(named("crm"), "slow", reads)
	slow.Run = func(context.Context, tools.Call) tools.Result {
		next(time.Hour, "")
		next(0, "slow unknown") // the decision is there while the call runs
		next(0, "")
		return tools.Failf("no")
	}
	r.want(slow, `{}`, false)
	next(0, "slow failed")

	for range 3 {
		r.want(r.tool(named("crm"), "before", reads), `{}`, true)
		if err := os.Rename(file, file+olderSuffix); err != nil {
			t.Fatal(err)
		}
		r.want(r.tool(named("crm"), "after", reads), `{}`, true)
		next(0, "before ok, after ok")
	}
}

func BenchmarkLoggingAnOutcome(b *testing.B) {
	policy := &Policy{options: Options{AuditFile: filepath.Join(b.TempDir(), "audit.jsonl")}}
	for b.Loop() {
		policy.auditResult(b.Context(), "2k9x0c41mzq7e", tools.Result{}, time.Millisecond)
	}
}

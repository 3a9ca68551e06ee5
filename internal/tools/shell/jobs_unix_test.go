//go:build unix

package shell

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/redact"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func newShell(t *testing.T) *Shell {
	s := New(t.TempDir(), &redact.Redactor{}, nil, sensitive.Paths{})
	t.Cleanup(s.Close)
	return s
}

func wantEnded(t *testing.T, s *Shell) {
	t.Helper()
	text, _ := os.ReadFile(filepath.Join(s.dir, "pid"))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("process %q is left: %v", text, err)
	}
}

func TestAJobGivesNewOutputUntilItIsStopped(t *testing.T) {
	s := newShell(t)
	started := s.startJob("echo $$ > pid; echo ready; exec sleep 600", nil, 0)
	id := gjson.GetBytes(started.Structured, "id").Str
	for !strings.HasSuffix(s.check(t.Context(), checkArgs{ID: id}).Text, "\nready\n") {
		if s.jobs.find(id).checks.Load() > 20 {
			t.Fatal("its output never came")
		}
	}
	first := s.check(t.Context(), checkArgs{ID: id, Stop: true})
	second := s.check(t.Context(), checkArgs{ID: id})
	if !strings.HasPrefix(first.Text, id+" was stopped, with no new output") || first.Text == second.Text {
		t.Errorf("got %q and %q", first.Text, second.Text)
	}
	wantEnded(t, s)
}

func TestJobsAreLimitedAndEndWithTheShell(t *testing.T) {
	s := newShell(t)
	for i := range maxRunningJobs + 1 {
		if result := s.startJob("sleep 600", nil, 0); result.Failed != (i == maxRunningJobs) {
			t.Fatalf("job %d: %+v", i, result)
		}
	}
	s.Close()
	for _, j := range s.jobs.jobs {
		if !j.hasEnded() {
			t.Error(j.id, "is left")
		}
	}
}

func TestAnInterruptedCommandHasReportedAndKeepsItsOutput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var report string
	caller := &tools.Caller{Progress: func(_ context.Context, event trace.Event) {
		report = event.Text
		cancel()
	}}
	result := newShell(t).run(ctx, tools.Call{Caller: caller}, runArgs{Command: `printf '1\r2\n'; sleep 600`})
	if report != "2" || result.Text != "exitCode: -1\nthe command was interrupted before it finished\n2\n" {
		t.Errorf("got %q and %+v", report, result)
	}
}

func TestAChildInAGroupOfItsOwnIsEnded(t *testing.T) {
	s := newShell(t)
	const line = `set -m; sh -c 'trap "" TERM; echo $$ > pid; exec sleep 600' & until [ -s pid ]; do sleep 0.05; done`
	s.run(t.Context(), tools.Call{}, runArgs{Command: line})
	wantEnded(t, s)
}

package executor

import (
	"strings"
	"testing"

	"agentchat/internal/tools"
)

func TestAnEditsDiffIsForTheUserAndHasNoSecret(t *testing.T) {
	d := newDesk(t)
	d.save("a", "key "+testKey+"\none\n")
	result := d.reply(callOf("edit_file", args{"path": "a", "old": "one", "new": "two"}))
	shown := string(d.events[len(d.events)-1].Diff)
	if shown != result.Diff || !strings.HasSuffix(shown, "\n-one\n+two\n") || strings.Contains(shown, testKey) {
		t.Errorf("the diff is %q, and %q is kept", shown, result.Diff)
	}
	if strings.Contains(result.String(), "-one") {
		t.Errorf("the model reads %q", result.String())
	}
}

func TestDiffsOfNewAndHugeFiles(t *testing.T) {
	d := newDesk(t)
	if got := d.reply(callOf("write_file", args{"path": "new", "content": "one\n"})).Diff; got != "@1 1\n+one\n" {
		t.Errorf("a new file's diff is %q", got)
	}
	d.save("huge", strings.Repeat("filler\n", 700_000)+"one\n")
	if got := d.reply(callOf("edit_file", args{"path": "huge", "old": "one", "new": "two"})).Diff; got != "-one\n+two\n" {
		t.Errorf("a huge file's diff is %q", got)
	}
	got := d.reply(callOf("write_file", args{"path": "long", "content": strings.Repeat("filler\n", 200_000)})).Diff
	if len(got) > maxDiff+100 || !strings.HasSuffix(got, "too large to keep\n") {
		t.Errorf("%d bytes of a diff were kept", len(got))
	}
}

func TestOnlyOurServersToolsAreMarkedAsTheWorkspaces(t *testing.T) {
	for isOurs, want := range map[bool]string{true: "ran run_command", false: ""} {
		r := newRig(tool("run_command"))
		r.files.IsWorkspace = func(*tools.Server) bool { return isOurs }
		r.run(t.Context(), callOf("depot__run_command", args{}))
		if last := r.events[len(r.events)-1]; last.Output != want || (last.Workspace != "") != isOurs {
			t.Errorf("ours: %v, got %+v", isOurs, last)
		}
	}
}

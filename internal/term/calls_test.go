package term

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/diff"
	"agentchat/internal/trace"
)

func callScreen() (*Screen, *strings.Builder) {
	var out strings.Builder
	s := newScreen(io.Discard, &out, Options{})
	s.detail = trace.Calls
	s.NumberCalls()
	return s, &out
}

func announce(s *Screen, lines []ask.Line) []ask.Line { return (&Terminal{Screen: s}).announce(lines) }

func workspaceCall(tool, args string) trace.Event {
	return trace.Event{Type: trace.ToolCall, Tool: tool, Workspace: tool, Arguments: []byte(args), Number: 7}
}

func TestACallReadsAsWhatItDoes(t *testing.T) {
	for _, c := range [][3]string{
		{"run_command", `{"command":"go test ./..."}`, "⚙ $ go test ./... #7"},
		{"run_command", `{"command":"a\u001b[2J\nb","background":true}`, `⚙ $ a\u001b[2J … & #7`},
		{"read_file", `{"path":"args.go","line":120}`, "⚙ read args.go:120 #7"},
		{"check_command", `{"id":"job_1","stop":true}`, "⚙ stop job_1 #7"},
		{"edit_file", `{"path":"a","Path":"b"}`, `⚙ edit_file {"path":"a","Path":"b"} #7`},
	} {
		s, out := callScreen()
		s.Show(workspaceCall(c[0], c[1]))
		if out.String() != c[2]+"\n" {
			t.Errorf("got %q, want %q", out, c[2])
		}
	}
}

func TestACommandEndsInItsLastLinesAndExitCode(t *testing.T) {
	s, out := callScreen()
	s.Show(workspaceCall("run_command", `{"command":"make"}`))
	s.Show(trace.Event{Type: trace.ToolResult, Output: "exitCode: 2\n" + strings.Repeat("ok\n", 30) + "FAIL\x1b[A\n"})
	want := "⚙ $ make #7\n  ⋯ earlier lines: 21 · /show 7\n" + strings.Repeat("  │ ok\n", 9) +
		"  │ FAIL\\u001b[A\n  ✗ exit code 2\n"
	if out.String() != want {
		t.Errorf("got\n%s", out)
	}
}

func TestWhatStoppedACommandIsNotFoldedAway(t *testing.T) {
	s, out := callScreen()
	s.Show(trace.Event{Type: trace.ToolResult, Failed: true, Output: "exitCode: -1\ntimed out" + strings.Repeat("\nok", 30)})
	if !strings.HasSuffix(out.String(), "✗ exit code -1 · timed out\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestAQuestionLeavesOutOnlyWhatWasJustShownWhole(t *testing.T) {
	for command, wantLines := range map[string]int{"ls": 0, strings.Repeat("x", 390): 1} {
		s, _ := callScreen()
		s.Show(workspaceCall("run_command", `{"command":"`+command+`"}`))
		lines := []ask.Line{{Kind: ask.Action, Text: "$ " + command}}
		if got := announce(s, lines); len(got) != wantLines {
			t.Errorf("the question is %v", got)
		}
		s.Show(workspaceCall("run_command", `{"command":"`+command+`"}`))
		s.Show(trace.Event{Type: trace.Note, Text: "something else"})
		if got := announce(s, lines); len(got) != 1 {
			t.Errorf("after another line, the question is %v", got)
		}
	}
}

func TestAReasonDoesNotSplitACommand(t *testing.T) {
	reason := ask.Line{Kind: ask.Prose, Text: "why"}
	lines := []ask.Line{reason, {Kind: ask.Action, Text: "$ a"}, {Kind: ask.Quoted, Text: "b"}}
	for from, want := range []string{"why\n⚙ $ a\n  │ b", "  │ b"} {
		s, _ := callScreen()
		s.Show(workspaceCall("run_command", `{"command":"a\nb"}`))
		if got := ask.Join(announce(s, lines[from:])); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADiffIsFoldedAndNotRepeated(t *testing.T) {
	s, out := callScreen()
	patch := diff.Files("", strings.Repeat("new\n", 30))
	announce(s, patch.Lines())
	s.Show(trace.Event{Type: trace.ToolResult, Diff: patch})
	if out.Len() > 0 {
		t.Errorf("shown again:\n%s", out)
	}
	s.Show(workspaceCall("write_file", `{"path":"a"}`))
	s.Show(trace.Event{Type: trace.ToolResult, Diff: patch})
	if !strings.HasSuffix(out.String(), "   24 + new\n  ⋯ more lines: 6 · /show 7\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestTheBellRingsOnlyAfterALongWait(t *testing.T) {
	s, out := callScreen()
	s.attended = time.Now().Add(-longWait)
	announce(s, nil)
	s.hold(func() {})()
	announce(s, nil)
	if out.String() != "\a" {
		t.Errorf("got %q", out)
	}
}

func TestARunningCommandsLinesAreTakenAwayAgain(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	s := spinner{out: file}
	s.follow(workspaceCall("run_command", `{}`))
	s.command.began = time.Now().Add(-time.Hour)
	s.follow(trace.Event{Type: trace.Progress, Text: "one\ntwo\n"})
	s.drawFrame()
	s.follow(trace.Event{Type: trace.ToolResult})
	written, _ := os.ReadFile(file.Name())
	got := string(written)
	if !strings.Contains(got, "│ two") || !strings.Contains(got, "running for 1h") || strings.Count(got, "\x1b[A") != 2 {
		t.Errorf("got %q", got)
	}
}

func TestAJobThatWasToldToStopHasNotFailed(t *testing.T) {
	s, out := callScreen()
	s.Show(workspaceCall("check_command", `{"id":"job_1","stop":true}`))
	s.Show(trace.Event{Type: trace.ToolResult, Output: "job_1 was stopped\nbye\n"})
	if !strings.HasSuffix(out.String(), "  │ bye\n  · job_1 was stopped\n") {
		t.Errorf("got\n%s", out)
	}
}

func TestANarrowScreenKeepsTheEndOfAnOutputLine(t *testing.T) {
	line := "internal/cart/cart_test.go:76: got 12.5, want 11.25"
	end := (&callView{}).commandEnd(trace.Event{Output: "exitCode: 1\n" + line}, 40)
	if !strings.Contains(end, "want 11.25") {
		t.Errorf("got\n%s", end)
	}
	rows := strings.Split(outputRows(strings.Repeat("汉", 9000), 40), "\n")
	if len(rows) != lineRows || !strings.HasSuffix(rows[lineRows-1], "…") || columns(rows[lineRows-1]) > 38 {
		t.Errorf("got %q", rows)
	}
}

//go:build unix

package main

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"
)

// patience only ends a test that would otherwise hang.
const patience = 30 * time.Second

// A user sits at a pseudo-terminal on which agentchat runs.
type user struct {
	t    *testing.T
	dir  string
	cmd  *exec.Cmd
	tty  *os.File
	mu   sync.Mutex
	seen string // since the last thing that was expected
	sent []string
}

func sitDown(t *testing.T, replies []string, args ...string) *user {
	t.Parallel()
	return sitDownIn(t, t.TempDir(), nil, replies, args...)
}

// sitDownIn is sitDown in a folder that the test has prepared, and with more variables.
func sitDownIn(t *testing.T, dir string, env, replies []string, args ...string) *user {
	u := &user{t: t, dir: dir, cmd: exec.Command("agentchat", args...)}
	model := httptest.NewServer(scripted(replies, func(_ int, request []byte) {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.sent = append(u.sent, gjson.GetBytes(request, "messages.@reverse.0.content").Str)
		u.seen += "<request>"
	}))
	t.Cleanup(model.Close)
	u.cmd.Dir = u.dir
	u.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TERM=xterm", "GORACE=atexit_sleep_ms=0", "AGENTCHAT_HOME=" + filepath.Join(u.dir, ".home"),
		"OPENAI_BASE_URL=" + model.URL, "OPENAI_MODEL=scripted", `EDITOR=sh -c 'echo " and more" >> "$0"'`}
	u.cmd.Env = append(u.cmd.Env, env...)
	var err error
	if u.tty, err = pty.StartWithSize(u.cmd, &pty.Winsize{Rows: 40, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = u.cmd.Process.Kill(), u.cmd.Wait(), u.tty.Close() })
	go func() {
		for data := make([]byte, 4096); ; {
			n, err := u.tty.Read(data)
			if err != nil {
				return
			}
			u.mu.Lock()
			u.seen += string(data[:n])
			u.mu.Unlock()
		}
	}()
	return u
}

// after types keys once the screen shows what the pattern matches, and returns that.
func (u *user) after(pattern, keys string) (shown string) {
	u.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		u.mu.Lock()
		seen := u.seen
		match := regexp.MustCompile("(?s)" + pattern).FindStringIndex(seen)
		if match != nil {
			shown, u.seen = seen[match[0]:match[1]], seen[match[1]:]
		}
		u.mu.Unlock()
		if match != nil {
			break
		} else if time.Now().After(deadline) {
			u.t.Fatalf("%q never appeared in %q", pattern, seen)
		}
	}
	if _, err := u.tty.WriteString(keys); err != nil && keys != "" {
		u.t.Fatal(err)
	}
	return shown
}

const prompt = `.*>\S* [ \x08]*$`

// leave presses Ctrl-D and checks what the model was sent.
func (u *user) leave(pattern string, sent ...string) {
	u.t.Helper()
	u.after(pattern+prompt, "\x04")
	if err := u.cmd.Wait(); err != nil {
		u.t.Fatal(err, u.seen)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if !regexp.MustCompile(`(?s)^` + strings.Join(sent, "\x00") + `$`).MatchString(strings.Join(u.sent, "\x00")) {
		u.t.Errorf("the model was sent %q, want %q", u.sent, sent)
	}
}

func TestEditingAndHistory(t *testing.T) {
	u := sitDown(t, []string{"say one!", "say two!", "say three!", "say four!"})
	u.after(prompt, "\x1b[3~你好世界\x1b[D\x1b[D\x1b[3~\x7f\r")
	u.after("one!"+prompt, "\x1b[A \\\rnext\r")
	u.after("two!"+prompt, "\x1b[200~/exit\rinside\x1b[201~\r")
	u.after("three!"+prompt, "/ed\tdraft\r")
	u.leave("four!", "你界", "你界\nnext", "/exit\ninside", "draft and more")
	if info, err := os.Stat(filepath.Join(u.dir, ".home", "history.jsonl")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the history is not private: %v, %v", info, err)
	}
}

func TestFailuresAndCtrlCKeepTheChat(t *testing.T) {
	u := sitDown(t, []string{"hang", "refuse 401 wrong key", "say still here"}, "--mcp", "no-such-server")
	u.after("command not found"+prompt, "first\r")
	u.after("<request>", "\x03")
	u.after("cancelled"+prompt, "second\r")
	u.after("wrong key"+prompt, "/retry\r")
	u.leave("still here", "first", "second", "second")
}

func TestQuestions(t *testing.T) {
	write := func(name string) string { return `call write_file {"path":"` + name + `","content":"\u200bx"}` }
	u := sitDown(t, []string{write("a"), write("b"), write("c"), write("d"), "say finished"}, "--mcp", serve+" --root .")
	u.after("7 tools"+prompt, "go\ry\r") // the second line is typed before the question
	u.after(`"a".*\\u200bx.*Run it.*: `, "\r")
	u.after(`"b".*Run it.*: `, "\x03")
	u.after("cancelled"+prompt, "again\r")
	u.after(`"c".*Run it.*: `, "a\r")
	u.leave("finished", "go", "y", "again", ".*", ".*") // the y steered the model, and did not approve "a"
	for name, want := range map[string]bool{"a": false, "b": false, "c": true, "d": true} {
		if _, err := os.Stat(filepath.Join(u.dir, name)); (err == nil) != want {
			t.Errorf("%s was written: %v", name, err == nil)
		}
	}
}

func (u *user) resize(columns int) {
	if err := pty.Setsize(u.tty, &pty.Winsize{Rows: 40, Cols: uint16(columns)}); err != nil {
		u.t.Fatal(err)
	}
}

func TestTheLeftArrowAtAQuestionOnAnyWidth(t *testing.T) {
	u := sitDown(t, []string{`call write_file {"path":"a","content":"x"}`, "say finished"}, "--mcp", serve+" --root .")
	u.after("7 tools"+prompt, "go\r")
	u.after(`Run it.*: `, "")
	for _, columns := range []int{65, 64, 32, 3, 2, 1, 120} {
		u.resize(columns)
		time.Sleep(50 * time.Millisecond) // for the signal to arrive
		u.after("", "xy\x1b[D\r")
		u.after("Answer with.*Run it.*: ", "")
	}
	u.after("", "n\r")
	u.leave("finished", "go", ".*declined.*")
}

func TestAnUnmarkedPasteIsDrawnOnlyAFewTimes(t *testing.T) {
	u := sitDown(t, []string{"say one!"})
	paste := strings.Repeat("word\t文字 ", 60) + "LAST"
	u.after(prompt, "ab\x1b[D"+paste+"\r")
	u.after(`^[^w]*(word[^w]*){60,900}one!`, "")
	u.leave("", "a"+paste+"b")
}

func TestASignalEndsAChatThatIsStuck(t *testing.T) {
	u := sitDown(t, []string{"say " + strings.Repeat("heron ", 200_000)})
	u.after(prompt, "go\r")
	u.after("heron", "")
	u.mu.Lock() // so the terminal is no longer read, and the answer cannot be written
	defer u.mu.Unlock()
	_ = u.cmd.Process.Signal(syscall.SIGTERM)
	giveUp := time.AfterFunc(patience, func() { _ = u.cmd.Process.Kill() })
	defer giveUp.Stop()
	if err := u.cmd.Wait(); u.cmd.ProcessState.ExitCode() != 130 {
		t.Error(err)
	}
}

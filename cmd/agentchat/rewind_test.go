//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestATerminalShowsTheFilesBeforeItRewinds(t *testing.T) {
	u := sitDown(t, []string{`call run_command {"command":"echo x > made"}`, "say done!"}, "-w", "--yes")
	u.after(prompt, "go\r")
	u.after("changed: made"+prompt, "/rewind\r")
	u.after(`remove made.*Take it back\?.*\[n\]`, "n\r")
	u.after("nothing was taken back"+prompt, "/undo\r")
	u.finds("made", "x")
	u.after(`Restore these files too\?.*\[n\]`, "y\r")
	u.after("restored: made"+prompt, "/redo\r")
	u.after("brought back 1 turn"+prompt, "")
	u.finds("made", "x")
}

// A plot is a home with a working folder in it.
type plot struct {
	t         *testing.T
	top, work string
	own       string
}

func newPlot(t *testing.T) plot {
	p := plot{t: t, top: t.TempDir(), own: t.TempDir()}
	p.work = filepath.Join(p.top, "work")
	must(t, os.Mkdir(p.work, 0o755))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", p.top).Run() })
	return p
}

func (p plot) command(input string, replies []string, args ...string) *exec.Cmd {
	model := httptest.NewServer(scripted(append(replies, "say done"), func(int, []byte) {}))
	p.t.Cleanup(model.Close)
	cmd := exec.Command("agentchat", args...)
	cmd.Dir = p.work
	cmd.Stdin = strings.NewReader(input + "\n")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.top, "AGENTCHAT_HOME=" + p.own, "GORACE=atexit_sleep_ms=0",
		"OPENAI_BASE_URL=" + model.URL, "OPENAI_MODEL=scripted"}
	return cmd
}

func (p plot) chat(input string, replies []string, args ...string) string {
	out, err := p.command(input, replies, args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

// picture describes all that is in the home, but for the folders that can be rebuilt.
func (p plot) picture() map[string]string {
	all := map[string]string{}
	must(p.t, filepath.WalkDir(p.top, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if e.Name() == "node_modules" {
			return fs.SkipDir
		}
		info, _ := e.Info()
		text, _ := os.Readlink(path)
		if info.Mode().IsRegular() && info.Size() < 1<<20 {
			data, _ := os.ReadFile(path)
			text = string(data)
		} else if info.Mode().IsRegular() {
			text = fmt.Sprint(info.Size(), info.ModTime())
		}
		all[strings.TrimPrefix(path, p.top)] = fmt.Sprint(info.Mode(), text)
		return nil
	}))
	return all
}

func commandCall(line string) string {
	return "call run_command " + string(encode(map[string]string{"command": line}))
}

func TestWhateverRunsUnaskedIsTakenBackExactly(t *testing.T) {
	t.Parallel()
	paths := []string{"a", "d", "d/b", "d/e/c", "'odd name'", "灰鹭", "-x", "link", "out", "out/mine", "ignored/data", "big", "big/file",
		".git", ".git/config", "d/.git", ".env", "AGENTS.md", "../outside", "../outside/mine", "shared", "node_modules/m", "new/deep"}
	forms := []string{"echo x >> ./%s", "rm -rf ./%s", "mv -T ./%s ./%s", "chmod 751 ./%s", "mkdir -p ./%s", "ln -sT %s ./%s", "cp -T ./%s ./%s",
		"truncate -s 1 ./%s", "rm -rf ./* ./.[a-z]*", "touch d/CACHEDIR.TAG"}
	const setUp = `mkdir -p d/e ignored big .git node_modules ../outside; for f in a d/b d/e/c 'odd name' 灰鹭 ./-x ignored/data .git/config .env AGENTS.md ../outside/mine; do echo "$f" > "$f"; done
		echo ignored > .gitignore; chmod 755 a; ln -s d/b link; ln -s ../outside out; ln ../outside/mine shared; truncate -s 65M big/file`
	changed := 0
	for seed := range uint64(12) {
		p := newPlot(t)
		prepare := exec.Command("sh", "-ec", setUp)
		prepare.Dir = p.work
		must(t, prepare.Run())
		random := rand.New(rand.NewPCG(seed, 1))
		var calls []string
		for range 3 {
			line := ""
			for range 6 {
				line += forms[random.IntN(len(forms))] + "; "
			}
			for strings.Contains(line, "%s") {
				line = strings.Replace(line, "%s", paths[random.IntN(len(paths))], 1)
			}
			calls = append(calls, commandCall(line))
		}
		before := p.picture()
		if said := p.chat("go", calls, "-w", "--auto"); strings.Contains(said, "covers edits only") {
			t.Skip(said)
		}
		after := p.picture()
		if !maps.Equal(before, after) {
			changed++
		}
		for _, step := range []struct {
			input string
			want  map[string]string
		}{{"/rewind", before}, {"/redo", after}} {
			said := p.chat(step.input, nil, "-c")
			if got := p.picture(); !maps.Equal(got, step.want) {
				t.Fatalf("seed %d: after %s and %s, which said\n%s\nthe home is\n%q, want\n%q", seed, calls, step.input, said, got, step.want)
			}
		}
	}
	if changed < 6 {
		t.Errorf("only %d runs changed anything", changed)
	}
}

func TestACommandThatWasKilledIsTakenBack(t *testing.T) {
	t.Parallel()
	p := newPlot(t)
	must(t, os.WriteFile(filepath.Join(p.work, "a"), []byte("mine"), 0o600))
	before := p.picture()
	cmd := p.command("go", []string{commandCall("rm a; touch made; sleep 60")}, "-w", "--yes")
	must(t, cmd.Start())
	for deadline := time.Now().Add(patience); !exists(filepath.Join(p.work, "made")) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	if said := p.chat("/rewind", nil, "-c"); !maps.Equal(p.picture(), before) || !strings.Contains(said, "restored: a, made") {
		t.Errorf("it said %s, and left %q", said, p.picture())
	}
}

func TestACallThatCannotBeSavedIsNotRunUnasked(t *testing.T) {
	t.Parallel()
	p := newPlot(t)
	must(t, os.WriteFile(filepath.Join(p.own, "copies"), nil, 0o600))
	calls := []string{commandCall("touch a"), `call write_file {"path":"b","content":""}`}
	if said := p.chat("go", calls, "-w", "--auto"); len(p.picture()) != 2 || strings.Count(said, "refused") != 2 {
		t.Errorf("it said %s, and left %q", said, p.picture())
	}
}

func TestWhatAJobWritesAsItsChatEndsIsTakenBack(t *testing.T) {
	t.Parallel()
	p := newPlot(t)
	before := p.picture()
	job := `call run_command {"command":"trap 'echo x > last; exit' TERM; touch ready; sleep 60 & wait","background":true}`
	p.chat("go\n/new", []string{job, commandCall("until [ -e ready ]; do sleep 0.01; done")}, "-w", "--yes")
	if said := p.chat("/rewind", nil, "-c"); !maps.Equal(p.picture(), before) || !strings.Contains(said, "last") {
		t.Errorf("it said %s, and left %q", said, p.picture())
	}
}

func TestAFileSavedWhileAJobIsIdleIsTheUsers(t *testing.T) {
	if _, err := os.Stat("/proc/self/io"); err != nil {
		t.Skip(err)
	}
	const job = `call run_command {"command":"echo x > made; exec sleep 60","background":true}`
	u := sitDown(t, []string{job, commandCall("until [ -s made ]; do sleep 0.01; done; sleep 0.3"), "say done!"}, "-w", "--yes")
	u.after(prompt, "go\r")
	u.after("changed: made"+prompt, "")
	must(t, os.WriteFile(filepath.Join(u.dir, "mine"), []byte("saved"), 0o600))
	u.after("", "/rewind\r")
	u.after(`remove made.*Take it back\?.*\[n\]`, "y\r")
	u.after("restored: made"+prompt, "")
	u.finds("mine", "saved")
}

func TestAnUnaskedJobStopsWhenTheFolderCannotBeSaved(t *testing.T) {
	t.Parallel()
	p := newPlot(t)
	spoil := "touch made; cd " + p.own + "/copies/*/ && rm base.jsonl && mkdir base.jsonl"
	said := p.chat("go", []string{
		`call run_command {"command":"sleep 60","background":true}`,
		"call run_command " + string(encode(map[string]any{"command": spoil, "sandbox": false})),
	}, "-w", "--auto", "--yes")
	if strings.Contains(said, "covers edits only") {
		t.Skip(said)
	}
	if !strings.Contains(said, "the background jobs were stopped") {
		t.Errorf("it said %s", said)
	}
}

func TestAFolderThatAToolMovedOrDeletedComesBack(t *testing.T) {
	t.Parallel()
	p := newPlot(t)
	prepare := exec.Command("sh", "-ec", "mkdir -p a/b c big; echo 1 > a/b/f; echo 2 > c/g; dd if=/dev/null of=big/file bs=1048576 seek=65")
	prepare.Dir = p.work
	must(t, prepare.Run())
	before := p.picture()
	calls := []string{`call move_file {"source":"a","destination":"c"}`, `call delete_file {"path":"c"}`, `call delete_file {"path":"big"}`}
	if said := p.chat("go", calls, "-w", "--auto"); strings.Count(said, "refused") != 1 || !strings.Contains(said, "changed: a/, c/") {
		t.Fatal(said)
	}
	if said := p.chat("/rewind", nil, "-c"); !maps.Equal(p.picture(), before) {
		t.Errorf("it said %s, and left %q", said, p.picture())
	}
}

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/rawjson"
)

const laterCalls = 15

// A workCall is a tool's name and its arguments.
type workCall struct {
	tool string
	args object
}

func command(line string) workCall { return workCall{"run_command", object{"command": line}} }

func edit(n int) workCall {
	args := object{"path": "note.txt", "old": fmt.Sprint("v", n, "."), "new": fmt.Sprint("v", n+1, ".")}
	return workCall{"edit_file", args}
}

// A worked is how a chat in a folder went.
type worked struct {
	times []float64 // of each call, in milliseconds
	own   float64   // MiB at the end
	said  string
}

// work has a model with no delay make the calls in dir.
func work(binary, dir string, calls []workCall, flags ...string) (w worked, _ error) {
	home, err := os.MkdirTemp("", "bench-home-")
	if err != nil {
		return w, err
	}
	defer os.RemoveAll(home)
	cmd := exec.Command(binary, append([]string{"-w", "-p", "go"}, flags...)...)
	var answered time.Time
	endpoint := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if !answered.IsZero() {
			w.times = append(w.times, millis(time.Since(answered)))
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.own = memory(cmd.Process.Pid, "RssAnon")
		delta := object{"content": "done"}
		if next := len(w.times); next < len(calls) {
			function := object{"name": calls[next].tool, "arguments": string(rawjson.Encode(calls[next].args))}
			delta = object{"tool_calls": []object{{"index": 0, "id": fmt.Sprint("call_", next), "function": function}}}
		}
		chunk := object{"choices": []object{{"delta": delta, "finish_reason": "stop"}}}
		answered = time.Now()
		fmt.Fprintf(out, "data: %s\n\ndata: [DONE]\n\n", rawjson.Encode(chunk))
	}))
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "AGENTCHAT_HOME="+home, "OPENAI_BASE_URL="+endpoint.URL, "OPENAI_MODEL=scripted")
	said, err := cmd.CombinedOutput()
	endpoint.Close()
	w.said = string(said)
	if err != nil {
		return w, fmt.Errorf("%w: %s", err, said)
	}
	return w, os.WriteFile(filepath.Join(dir, "note.txt"), []byte("v0."), 0o600)
}

func timed(dir string, words ...string) (float64, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = dir
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", words[0], err, out)
	}
	return millis(time.Since(began)), nil
}

func middle(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

// timeRewind prints what saving costs in an empty folder, in a part of Go's source and in all of it.
func timeRewind(binary string) error {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	source := filepath.Join(strings.TrimSpace(string(root)), "src")
	fmt.Println("\n| Folder | Files | First command | `git add -A` | Later ones | `git status` | Edit | Own MiB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, part := range []string{"", "crypto", "."} {
		if err := timeFolder(binary, source, part); err != nil {
			return err
		}
	}
	return countQuestions(binary)
}

// newRepository returns a folder with a copy of source, if that is not "", and how long adding it to git took.
func newRepository(source string) (dir string, added float64, err error) {
	dir, err = os.MkdirTemp("", "bench-folder-")
	if err == nil && source != "" {
		err = os.CopyFS(dir, os.DirFS(source))
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "note.txt"), []byte("v0."), 0o600)
	}
	if err == nil {
		time.Sleep(time.Second) // or git would read the newest files again at every status
		_, err = timed(dir, "git", "init", "-q")
	}
	if err == nil {
		added, err = timed(dir, "git", "add", "-A")
	}
	if err == nil {
		_, err = timed(dir, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0",
			"commit", "-qm", "start")
	}
	return dir, added, err
}

func timeFolder(binary, source, part string) error {
	name := filepath.ToSlash(filepath.Join("src", part))
	source = filepath.Join(source, part)
	if part == "" {
		name = "empty"
		source = ""
	}
	dir, added, err := newRepository(source)
	defer os.RemoveAll(dir)
	if err != nil {
		return err
	}
	var statuses []float64
	var commands, edits []workCall
	for i := range laterCalls {
		took, err := timed(dir, "git", "status")
		if err != nil {
			return err
		}
		statuses = append(statuses, took)
		commands = append(commands, command(fmt.Sprint("echo ", i, " > out.txt")))
		edits = append(edits, edit(i))
	}
	ran, err := work(binary, dir, commands, "--auto")
	if err != nil {
		return err
	}
	edited, err := work(binary, dir, edits, "--auto")
	if err != nil {
		return err
	}
	if strings.Contains(ran.said+edited.said, "refused") {
		fmt.Println("--auto cannot run commands here:", ran.said)
		return nil
	}
	files, err := exec.Command("git", "-C", dir, "ls-files").Output()
	fmt.Printf("| %s | %d | %.0f | %.0f | %.1f | %.1f | %.1f | %.1f |\n", name, strings.Count(string(files), "\n"),
		ran.times[0], added, middle(ran.times[1:]), middle(statuses), middle(edited.times), ran.own)
	return err
}

// countQuestions counts the calls of a small job that need consent. With no terminal, each is a refusal.
func countQuestions(binary string) error {
	dir, _, err := newRepository("")
	defer os.RemoveAll(dir)
	if err != nil {
		return err
	}
	write := func(path, text string) workCall { return workCall{"write_file", object{"path": path, "content": text}} }
	job := []workCall{
		command("git log --oneline"), command("ls"), write("go.mod", "module job\n"), write("a.go", "package job\n"),
		write("a_test.go", "package job\n"), command("go vet ./..."), edit(0), command("go test ./..."), edit(1),
		command("go test ."), command("git status --short"), command("git diff"),
		{"run_command", object{"command": "git add -A && git commit -m done", "sandbox": false}},
	}
	for _, flags := range [][]string{nil, {"--auto"}} {
		w, err := work(binary, dir, job, flags...)
		if err != nil {
			return err
		}
		questions := strings.Count(w.said, "🛡 refused")
		fmt.Printf("Questions for a job of %d writing calls, with %q: %d\n", len(job), flags, questions)
	}
	return nil
}

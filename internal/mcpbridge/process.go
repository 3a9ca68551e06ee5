package mcpbridge

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"agentchat/internal/fault"
	"agentchat/internal/serverspec"
)

const (
	closeWait = 2 * time.Second // for each stage of closing
	tailBytes = 2000
	tailLines = 12
)

// A process is a running server and everything that it starts.
type process struct {
	cmd           *exec.Cmd
	group         *group
	cleanup       func()
	stdin, stdout *os.File
	stderr        *os.File
	exited        chan struct{} // the server's own process has ended
	silent        chan struct{} // nobody holds its stderr any more
	tail          tail
}

func startProcess(spec serverspec.Spec) (_ *process, err error) {
	if len(spec.Command) == 0 {
		return nil, fault.WithHint(errors.New("it has no command"), `give "command" or "url" in its entry`)
	}
	p := &process{cmd: command(spec), cleanup: func() {}, exited: make(chan struct{}), silent: make(chan struct{})}
	p.cmd.Env = environment(spec)
	p.cmd.Dir = spec.Dir
	if spec.Dir != "" && !exists(spec.Dir) {
		return nil, fault.WithHint(fmt.Errorf("its folder %s does not exist", spec.Dir), `correct "cwd" in its entry`)
	}
	if spec.Sandbox != nil && p.cmd.Err == nil {
		p.cleanup, err = spec.Sandbox.Confine(p.cmd)
		if err != nil {
			return nil, err
		}
	}
	// Our own pipes, because exec's are closed by Wait, with the last reply perhaps unread.
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	fromStderr, stderr, err3 := os.Pipe()
	p.stdin = toStdin
	p.stdout = fromStdout
	p.stderr = fromStderr
	p.cmd.Stdin = stdin
	p.cmd.Stdout = stdout
	p.cmd.Stderr = stderr
	err = errors.Join(err1, err2, err3)
	if err == nil {
		p.group, err = startInGroup(p.cmd)
	}
	closeAll(stdin, stdout, stderr)
	if err != nil {
		p.release()
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			words, _ := serverspec.WithoutCmd(spec.Command)
			return nil, fault.WithHint(fmt.Errorf("command not found: %s", words[0]), "install it or give its full path, in quotes if that has spaces")
		}
		return nil, fault.WithHint(err, "check that the command runs in your shell")
	}
	go func() {
		_, _ = io.Copy(&p.tail, p.stderr)
		close(p.silent)
	}()
	go func() {
		_ = p.cmd.Wait() // the status stays in ProcessState
		close(p.exited)
	}()
	return p, nil
}

// stop ends the process and its descendants. The caller has ended its input.
// It reports whether that alone was enough.
func (p *process) stop() (graceful bool) {
	graceful = within(closeWait, p.exited)
	p.group.terminate()
	within(closeWait, p.exited, p.silent)
	p.group.kill()
	within(closeWait, p.exited)
	p.release()
	return graceful
}

func (p *process) release() {
	closeAll(p.stdin, p.stdout, p.stderr)
	p.cleanup()
}

// obituary says how the process ended, once its output has closed.
func (p *process) obituary() error {
	const settle = 500 * time.Millisecond
	if !within(settle, p.exited) {
		return errors.New("it closed its stdout")
	}
	within(settle, p.silent)
	return fmt.Errorf("it exited (%s)", p.cmd.ProcessState)
}

// explain adds the end of the server's stderr to err, and the likeliest cure.
func (p *process) explain(err error, spec serverspec.Spec) error {
	tail := p.tail.String()
	hint := fault.Hint(err)
	if tail != "" {
		err = fmt.Errorf("%w; its stderr ended with:\n%s", err, tail)
	}
	if spec.Sandbox != nil && spec.Sandbox.Explain(tail) != "" {
		hint = spec.Sandbox.Explain(tail)
	} else if regexp.MustCompile(`\b[A-Z][A-Z0-9]+_[A-Z0-9_]+\b|(?i)\benv(ironment)?\b|api.?key|token`).MatchString(tail) {
		hint = `servers do not inherit your environment; pass a variable with --mcp "KEY=value COMMAND", or "env" in its config entry`
	} else if hint == "" {
		hint = "run the command yourself to see whether it is an MCP server on stdio"
	}
	return fault.WithHint(err, hint)
}

// within reports whether all the signals come before the time is up.
func within(limit time.Duration, signals ...<-chan struct{}) bool {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	for _, signal := range signals {
		select {
		case <-signal:
		case <-timeout.C:
			return false
		}
	}
	return true
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p[max(0, len(p)-tailBytes):]...)
	t.data = t.data[max(0, len(t.data)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.data)), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

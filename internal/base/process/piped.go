package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	tailBytes = 2000
	tailLines = 12
)

// Piped is a Tree that is spoken to over its standard input and output. The end of its stderr is kept.
type Piped struct {
	Stdin, Stdout *os.File

	cmd          *exec.Cmd
	tree         *Tree
	stderr       *os.File
	stderrClosed chan struct{} // no process of the tree holds its stderr any more
	tail         tail
	stderrTo     io.Writer

	reading sync.Mutex // held from reading a piece of stderr until it is passed on
	buffer  []byte
}

// StartPiped starts cmd with pipes for its three streams. The caller must call Close.
// Stderr is copied to log, which is closed at its end.
func StartPiped(cmd *exec.Cmd, log io.WriteCloser) (*Piped, error) {
	// Our own pipes, because exec's are closed by Wait, with the last output perhaps unread.
	stdin, toStdin, err1 := os.Pipe()
	fromStdout, stdout, err2 := os.Pipe()
	fromStderr, stderr, err3 := os.Pipe()
	defer closeAll(stdin, stdout, stderr)
	p := &Piped{Stdin: toStdin, Stdout: fromStdout, cmd: cmd, stderr: fromStderr, stderrClosed: make(chan struct{})}
	p.stderrTo = io.MultiWriter(&p.tail, log)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	err := errors.Join(err1, err2, err3)
	if err == nil {
		p.tree, err = Start(cmd)
	}
	if err != nil {
		closeAll(p.Stdin, p.Stdout, p.stderr)
		return nil, err
	}
	go func() {
		p.copyStderr()
		_ = log.Close()
		close(p.stderrClosed)
	}()
	return p, nil
}

// Exited is closed when the program itself has ended.
func (p *Piped) Exited() <-chan struct{} { return p.tree.Exited() }

// Stop ends the tree without waiting for it to leave by itself.
func (p *Piped) Stop() {
	_ = p.Stdin.Close() // some programs ignore the signal, but leave at the end of their input
	p.tree.Stop(p.stderrClosed)
}

// Close ends the tree and closes the pipes. The caller has closed Stdin; Close reports whether that was enough.
func (p *Piped) Close() (graceful bool) {
	graceful = within(stopWait, p.Exited())
	p.Stop()
	closeAll(p.Stdin, p.Stdout, p.stderr)
	return graceful
}

// ExitReason says how the program ended, once Stdout has.
func (p *Piped) ExitReason() error {
	const settle = 500 * time.Millisecond
	if !within(settle, p.Exited()) {
		return errors.New("it closed its stdout")
	}
	within(settle, p.stderrClosed)
	return fmt.Errorf("it exited (%s)", p.cmd.ProcessState)
}

// StderrTail returns the last lines of stderr.
func (p *Piped) StderrTail() string { return p.tail.String() }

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

package mcpbridge

import (
	"bytes"
	"strings"
	"sync"
	"time"
	"unicode"

	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const (
	maxStderrLine = 16 << 10
	// In each second, only the end of what goes past these is shown.
	stderrLinesPerSecond = 500
	stderrBytesPerSecond = 256 << 10
	stderrLastLines      = 30
)

// A stderrRelay makes an event of each line of a server's stderr.
type stderrRelay struct {
	server *Server

	mu      sync.Mutex
	line    []byte // what has come of the current one
	tooLong bool

	second       time.Time // when the one that is being counted began
	lines, bytes int
	held         []string // the last lines of a flood
	dropped      int
	release      *time.Timer
}

func (r *stderrRelay) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for part := range bytes.Lines(p) {
		text, whole := bytes.CutSuffix(part, []byte("\n"))
		room := maxStderrLine - len(r.line)
		r.line = append(r.line, text[:min(len(text), room)]...)
		r.tooLong = r.tooLong || len(text) > room
		if whole {
			r.endLine()
		}
	}
	return len(p), nil
}

// Close shows what is left, even a line with no ending.
func (r *stderrRelay) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endLine()
	r.showHeld()
	return nil
}

func (r *stderrRelay) endLine() {
	line := strings.TrimRightFunc(string(r.line), unicode.IsSpace)
	if r.tooLong {
		line = withoutLastWord(line) + "… [cut]"
	}
	r.line = r.line[:0]
	r.tooLong = false
	if line == "" {
		return
	}
	if time.Since(r.second) >= time.Second {
		r.showHeld()
		r.second = time.Now()
		r.lines = 0
		r.bytes = 0
	}
	r.lines++
	r.bytes += len(line)
	if r.lines <= stderrLinesPerSecond && r.bytes <= stderrBytesPerSecond {
		r.show(line)
		return
	}
	if len(r.held) == 0 {
		r.release = time.AfterFunc(time.Second, r.flush)
	}
	r.held = append(r.held, line)
	if len(r.held) > stderrLastLines {
		r.held = r.held[1:]
		r.dropped++
	}
}

// withoutLastWord takes off what may be the first half of a secret, which the redactor would not know.
func withoutLastWord(line string) string {
	const longestSecret = 2048
	return line[:max(0, strings.LastIndexAny(line, " \t\"'"), len(line)-longestSecret)]
}

func (r *stderrRelay) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.showHeld()
}

func (r *stderrRelay) showHeld() {
	if len(r.held) == 0 {
		return
	}
	r.release.Stop()
	if r.dropped > 0 {
		r.show("[" + textutil.Count(r.dropped, "line") + " left out]")
	}
	for _, line := range r.held {
		r.show(line)
	}
	r.held = nil
	r.dropped = 0
}

func (r *stderrRelay) show(line string) {
	s := r.server
	text := s.urlSecrets.Text(s.secrets.Text(validText(line)))
	s.options.Events(trace.Event{Type: trace.Stderr, Origin: s.Name(), Text: text})
}

// flushStderr shows what the server wrote before its reply, which may have overtaken it.
func (c *conn) flushStderr() {
	if c.process != nil {
		c.process.DrainStderr()
		c.stderr.flush()
	}
}

package mcpbridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
)

const (
	maxMessage    = 32 << 20
	maxNoiseBytes = 2000 // of one stray line
	maxUnsent     = 1024 // messages that a server has not read yet
	// drainWait is how long the output of a server that has exited is still read, if a child keeps it open.
	drainWait = 500 * time.Millisecond
)

var (
	errTooLarge = fault.WithHint(fmt.Errorf("its reply is over the limit of %d MiB", maxMessage>>20),
		"ask for less at once")
	errStdinBlocked = errors.New("it has stopped reading its stdin")
)

// dialStdio starts the server's process and returns a transport over its pipes.
func (c *conn) dialStdio() (transport.Interface, error) {
	if err := c.startProcess(c.server.Spec); err != nil {
		return nil, err
	}
	p := c.process
	go func() {
		<-p.Exited()
		if !closedWithin(drainWait, c.life.Done()) {
			_ = p.Stdout.Close()
		}
	}()
	return c.overPipes(p.Stdout, p.Stdin, p.ExitReason), nil
}

// overPipes speaks MCP over a pair of streams. When the incoming one ends, ended says why.
func (c *conn) overPipes(from io.Reader, to io.WriteCloser, ended func() error) transport.Interface {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	lines.Split(linesOnce())
	c.outbox = newOutbox(to)
	tap := &c.server.tap
	reader := &messageReader{lines: lines, log: tap.logReceived, noise: c.noteNoise, inspect: tap.inspect}
	reader.end = func() {
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			c.fail(errTooLarge)
		}
		if c.life.Err() == nil {
			c.fail(ended())
		}
	}
	wire := transport.NewIO(reader, c.outbox, nil)
	transport.WithCommandLogger(silentLogger())(wire)
	return shortcut{wire, &reader.awaited}
}

// linesOnce is bufio.ScanLines, except that it does not search a long line from its start after every read.
func linesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (c *conn) noteNoise(line string) {
	if isWideMessage([]byte(line)) { // no reply of this server's will ever be understood
		c.fail(c.server.notUTF8())
	}
	c.server.lifecycle.noteNoise(line)
}

// A messageReader passes on the lines that are JSON-RPC, and reports the rest as noise.
type messageReader struct {
	lines   *bufio.Scanner
	log     func([]byte)
	noise   func(string)
	inspect func([]byte) []byte
	end     func()
	ready   []byte
	awaited awaited
}

func (r *messageReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if !r.lines.Scan() || r.lines.Err() != nil {
			r.end()
			return 0, io.EOF
		}
		r.log(r.lines.Bytes())
		r.ready = r.messages(bytes.TrimSpace(r.lines.Bytes()))
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}

func (r *messageReader) messages(line []byte) (out []byte) {
	// A batch, which 2025-03-26 allows.
	if isBatch(line) {
		for _, message := range gjson.ParseBytes(r.inspect(line)).Array() {
			out = append(append(out, message.Raw...), '\n')
		}
		return out
	}
	// A banner with no newline of its own leaves a reply at the end of its line.
	// A request there is the server's log of what we sent.
	start := 0
	if !isMessage(line) {
		start = max(0, bytes.Index(line, []byte(`{"`)))
	}
	message := line[start:]
	if isMessage(message) {
		message = r.inspect(message)
	}
	if start == 0 {
		if standIn := r.awaited.divert(message); standIn != nil {
			return standIn
		}
	}
	switch {
	case len(line) == 0:
		return nil
	case isMessage(message) && json.Valid(message) && (start == 0 || isReply(message)):
		line = line[:start]
		out = message
		out = append(out, '\n') // over the line's own ending, which the scanner has passed
	case start == 0 && isMessage(message) && isReply(message):
		out = append(parseError(message, "the server's reply is not valid JSON"), '\n') // Python writes NaN, for one
	}
	if len(line) > 0 {
		r.noise(string(line[:min(len(line), maxNoiseBytes)]))
	}
	return out
}

func isMessage(text []byte) bool {
	if !bytes.HasPrefix(text, []byte("{")) {
		return false
	}
	if bytes.HasPrefix(text, []byte(`{"jsonrpc":`)) { // the usual beginning spares a search
		return true
	}
	has := func(key string) bool { return gjson.GetBytes(text, key).Exists() }
	return has("jsonrpc") || (has("id") && has("result"))
}

func isReply(message []byte) bool {
	return gjson.GetBytes(message, "id").Exists() && !gjson.GetBytes(message, "method").Exists()
}

// An outbox writes in the background. The library ignores its context while it writes,
// so a server that stopped reading would otherwise hold a call for ever.
type outbox struct {
	mu     sync.Mutex
	queue  chan []byte
	closed bool
	since  atomic.Pointer[time.Time] // when the write under way began
}

func newOutbox(to io.WriteCloser) *outbox {
	box := &outbox{queue: make(chan []byte, maxUnsent)}
	go func() {
		for message := range box.queue {
			box.since.Store(new(time.Now()))
			_, _ = to.Write(message) // a server that has gone is noticed by the reader
			box.since.Store(nil)
		}
		_ = to.Close()
	}()
	return box
}

func (b *outbox) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, io.ErrClosedPipe
	}
	select {
	case b.queue <- slices.Clone(p):
		return len(p), nil
	default:
		return 0, errStdinBlocked
	}
}

// stuck reports whether one write has been waiting for longer than limit.
func (b *outbox) stuck(limit time.Duration) bool {
	since := b.since.Load()
	return since != nil && time.Since(*since) > limit
}

func (b *outbox) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.closed = true
		close(b.queue)
	}
	return nil
}

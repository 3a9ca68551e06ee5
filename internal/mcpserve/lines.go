package mcpserve

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

var errStream = errors.New("the connection to the client failed")

// A lineWriter sends one client its messages, one on each line.
type lineWriter struct {
	fail context.CancelCauseFunc
	mu   sync.Mutex // held during a write
	out  io.Writer
}

// serveLines runs serve until it returns or ctx ends. Only a failure of the streams is an error.
func serveLines(ctx context.Context, out io.Writer, serve func(context.Context, *lineWriter) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(serve(ctx, &lineWriter{fail: stop, out: out})) }()
	<-ctx.Done()
	if err := context.Cause(ctx); errors.Is(err, errStream) {
		return err
	}
	return nil
}

// send sends nothing for nil, which is the answer to a notification or to a request that was cancelled.
func (w *lineWriter) send(message any) {
	if message == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := writeLine(w.out, message); err != nil {
		w.fail(fmt.Errorf("%w: %w", errStream, err))
	}
}

// eachLine gives each message of in to receive. It answers one that is too large through send.
func eachLine(ctx context.Context, in io.Reader, send func(any), receive func(line []byte)) error {
	lines := bufio.NewReader(in)
	for ctx.Err() == nil {
		line, err := readLine(lines)
		line = bytes.TrimPrefix(line, []byte("\ufeff")) // PowerShell begins a pipe with one
		switch {
		case len(line) > maxMessage:
			send(oversize(line))
		case len(bytes.TrimSpace(line)) > 0:
			receive(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errStream, err)
		}
	}
	return nil
}

// readLine consumes a whole line, and returns little more than maxMessage of it.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for {
		part, err := r.ReadSlice('\n')
		if len(line) <= maxMessage {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

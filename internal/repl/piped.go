package repl

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"agentchat/internal/fault"
	"agentchat/internal/store"
	"agentchat/internal/trace"
)

const (
	maxInput  = 16 << 20 // of one message
	stdinWait = 2 * time.Second
)

var errTooMuchInput = fault.Usage(fmt.Errorf("the input is over the limit of %d MiB for one message", maxInput>>20),
	"send a part, or serve the file with `agentchat serve-mcp --root DIR`")

// cancellable runs a read, which cannot be cancelled, and stops waiting for it when ctx ends.
func cancellable[T any](ctx context.Context, read func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := read()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

// Piped returns all that is piped in, or "" if stdin is a terminal.
func (t *Terminal) Piped(ctx context.Context) (string, error) {
	if isTerminal(t.in) {
		return "", nil
	}
	reminder := time.AfterFunc(stdinWait, func() {
		trace.Sink(t.Screen.Show).Sayf(trace.Note, "waiting for input on stdin; --no-stdin skips it")
	})
	defer reminder.Stop()
	return cancellable(ctx, func() (string, error) {
		input := bufio.NewReader(t.in)
		_, _ = input.Peek(1) // an error comes again below
		reminder.Stop()
		text, err := io.ReadAll(io.LimitReader(store.Text(input), maxInput+1))
		if len(text) > maxInput {
			return "", errTooMuchInput
		}
		return strings.TrimRight(string(text), "\r\n"), err
	})
}

// pipedLines returns a function that reads the next line of stdin, or io.EOF.
func (t *Terminal) pipedLines() func(context.Context) (line, error) {
	lines := bufio.NewScanner(store.Text(t.in))
	lines.Buffer(nil, maxInput)
	return func(ctx context.Context) (line, error) {
		return cancellable(ctx, func() (line, error) {
			more := lines.Scan()
			switch {
			case errors.Is(lines.Err(), bufio.ErrTooLong):
				return line{}, errTooMuchInput
			case more:
				return line{lines.Text(), lines.Text()}, nil
			case lines.Err() != nil:
				return line{}, lines.Err()
			}
			return line{}, io.EOF
		})
	}
}

package term

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/trace"
)

const (
	maxInput  = 16 << 20 // of one message
	stdinWait = 2 * time.Second
	pngStart  = "\x89PNG" // its first line, unlike that of other pictures, has no zero byte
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

// An Input is what is piped in.
type Input struct {
	Text  string
	Image []byte
}

// Piped returns all that is piped in, which is text or a picture. It is empty if stdin is a terminal.
func (t *Terminal) Piped(ctx context.Context) (Input, error) {
	if isTerminal(t.in) {
		return Input{}, nil
	}
	reminder := time.AfterFunc(stdinWait, func() {
		trace.Sink(t.Screen.Show).Sayf(trace.Note, "waiting for input on stdin; --no-stdin skips it")
	})
	defer reminder.Stop()
	return cancellable(ctx, func() (Input, error) {
		input := bufio.NewReader(t.in)
		_, _ = input.Peek(1) // an error comes again below
		reminder.Stop()
		data, err := io.ReadAll(io.LimitReader(store.UncheckedText(input), maxInput+1))
		switch {
		case err != nil:
			return Input{}, err
		case len(data) > maxInput:
			return Input{}, errTooMuchInput
		}
		err = checkPiped(data, 1)
		if err == nil {
			return Input{Text: strings.TrimRight(string(data), "\r\n")}, nil
		}
		if store.ImageType(data) != "" {
			return Input{Image: data}, nil
		}
		return Input{}, err
	})
}

// checkPiped refuses what is not UTF-8 text. first is the number of data's first line.
func checkPiped(data []byte, first int) error {
	// Zero bytes may part names, as in `git ls-files -z`. Binary data and UTF-16 have many more.
	zeros := bytes.Count(data, []byte{0})
	if zeros*3 > len(data) || bytes.Contains(data, []byte{0, 0}) || zeros > 0 && !utf8.Valid(data) ||
		bytes.HasPrefix(data, []byte(pngStart)) {
		return fault.Usage(errors.New("the piped input is binary, not text in UTF-8"),
			"convert it to text; only a PNG, JPEG, GIF or WebP picture can be piped as it is, to -p with --vision")
	}
	number := first
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			err := fmt.Errorf("line %d of the piped input has %w", number, store.ErrNotUTF8)
			return fault.Usage(err, "convert it from its encoding first, as `iconv -f GBK -t UTF-8` does for GBK")
		}
		number++
	}
	return nil
}

// PipedLines returns a function that reads the next line of stdin, or io.EOF.
func (t *Terminal) PipedLines() func(context.Context) (Line, error) {
	lines := bufio.NewScanner(store.UncheckedText(t.in))
	lines.Buffer(nil, maxInput)
	number := 0
	return func(ctx context.Context) (Line, error) {
		return cancellable(ctx, func() (Line, error) {
			more := lines.Scan()
			switch {
			case errors.Is(lines.Err(), bufio.ErrTooLong):
				return Line{}, errTooMuchInput
			case more:
				number++
				return Line{lines.Text(), lines.Text()}, checkPiped(lines.Bytes(), number)
			case lines.Err() != nil:
				return Line{}, lines.Err()
			}
			return Line{}, io.EOF
		})
	}
}

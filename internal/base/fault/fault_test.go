package fault

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestMarksSurviveWrapping(t *testing.T) {
	for _, c := range []struct {
		err   error
		text  string
		usage bool
	}{
		{io.EOF, "EOF", false},
		{WithHint(io.EOF, "retry"), "EOF; retry", false},
		{fmt.Errorf("read: %w", Usage(io.EOF, "fix it")), "read: EOF; fix it", true},
		{WithHint(Usage(io.EOF, "inner"), "outer"), "EOF; outer", true},
	} {
		if Explain(c.err) != c.text || IsUsage(c.err) != c.usage || !errors.Is(c.err, io.EOF) {
			t.Errorf("got %q, usage %v; want %+v", Explain(c.err), IsUsage(c.err), c)
		}
	}
}

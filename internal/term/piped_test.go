package term

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func piping(input string) *Terminal {
	return Open(strings.NewReader(input), io.Discard, io.Discard, Options{}, func() {})
}

func TestPipedInputIsTextOrAPictureOrRefused(t *testing.T) {
	for input, want := range map[string]string{
		"\xef\xbb\xbf订单\r\n":           `text "订单"`,
		"\xff\xfeh\x00i\x00":           `text "hi"`,
		"GIF89a is a format":           `text "GIF89a`,
		"fine\n\xb6\xa9\xb5\xa5":       "line 2 of the piped input has text that is not UTF-8",
		"PK\x03\x04\x00\x00":           "binary",
		"a.go\x00b.go\x00":             `text "a.go\x00b.go\x00"`,
		"\x89PNG\r\n\x1a\n\x00\x00":    `text "", a picture of 10 bytes`,
		"\xff\xd8\xff\xe0\x00\x10JFIF": `text "", a picture of 10 bytes`,
	} {
		piped, err := piping(input).Piped(t.Context())
		got := fmt.Sprintf("text %q, a picture of %d bytes, %v", piped.Text, len(piped.Image), err)
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", input, got, want)
		}
	}
}

func TestAPipedLineThatIsNotUTF8IsRefused(t *testing.T) {
	next := piping("fine\ncaf\xe9\n").PipedLines()
	if l, err := next(t.Context()); err != nil || l.Text != "fine" {
		t.Error(l, err)
	}
	if _, err := next(t.Context()); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Error(err)
	}
}

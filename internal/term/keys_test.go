package term

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// typed returns what the line editor receives for input, and the message that this stands for.
func typed(t *testing.T, input io.Reader) (received, message string) {
	k := newKeys(input)
	data, err := io.ReadAll(k)
	if err != nil {
		t.Fatal(err)
	}
	return string(data), k.expand(string(data))
}

func TestKeys(t *testing.T) {
	paste := func(text string) string { return pasteStart + text + pasteEnd }
	long := strings.Repeat("鹭", 300)
	for _, test := range []struct{ input, received, message string }{
		{"a" + paste("short 文") + "b", "ashort 文b", "ashort 文b"},
		{paste("one\r/exit\r\nthree"), "[paste 1: 3 lines]", "one\n/exit\nthree"},
		{paste(long) + paste("[paste 1: 300 characters]\r"), "[paste 1: 300 characters][paste 2: 26 characters]", long + "[paste 1: 300 characters]\n"},
		{paste("\x03"), "[paste 1: 1 character]", "\x03"},
		{pasteStart + "never\rends", "[paste 1: 2 lines]", "never\nends"},
		{"one\x1b\rtwo", "one↵two", "one\ntwo"},
		{"\x1b[4~", "\x05", "\x05"},
		{"\x1b[D\x00", "\x1b[D", "\x1b[D"},
	} {
		for _, input := range []io.Reader{strings.NewReader(test.input), iotest.OneByteReader(strings.NewReader(test.input))} {
			if received, message := typed(t, input); received != test.received || message != test.message {
				t.Errorf("%q: received %q, message %q", test.input, received, message)
			}
		}
	}
}

func FuzzPaste(f *testing.F) {
	f.Add("one\r/exit\r\x1b[A\x03↵")
	f.Add("plain")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, pasteEnd) {
			return
		}
		received, message := typed(t, strings.NewReader(pasteStart+text+pasteEnd))
		if strings.ContainsFunc(received, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			t.Errorf("the editor received a key from inside the paste: %q", received)
		}
		if want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text); message != want {
			t.Errorf("got %q, want %q", message, want)
		}
	})
}

func TestAShortPasteNeitherRunsNorAttaches(t *testing.T) {
	attaches := func(text string) bool { return strings.Contains(text, "@a.txt") }
	for text, asTyped := range map[string]bool{"!touch made": false, "see @a.txt": false, "ask @ann!": true, "a.txt": true} {
		k := newKeys(strings.NewReader(""))
		k.attaches.Store(&attaches)
		shown := k.abbreviate(text)
		if (shown == text) != asTyped || k.expand(shown) != text {
			t.Errorf("%q is shown as %q", text, shown)
		}
	}
}

package shell

import (
	"strings"
	"testing"

	"agentchat/internal/base/redact"
)

const testKey = "sk-made-up-0123456789"

func keyedTranscript() *transcript {
	secrets := &redact.Redactor{}
	secrets.AddKey(testKey)
	return newTranscript(&redact.Redactor{}, secrets.Fingerprints())
}

func TestOutputReadsAsOnATerminal(t *testing.T) {
	long := strings.Repeat("鹭", screenColumns+5)
	for written, want := range map[string]string{
		"a\r\n\tb\n":                           "a\n\tb\n",
		"10%\r100%\n":                          "100%\n",
		"working\r\x1b[Kok\n":                  "ok\n",
		"\x1b[1;31mred\x1b(B\x1b[m\a":          "red",
		"a 1\nb 1\n\x1b[2Aa 2\nb 2\n":          "a 2\nb 2\n",
		"-\b\\\b|":                             "|",
		"old\n\x1b[2J\x1b[Hnew":                "new",
		"\x1b]8;;file:///x\x1b\\x\x1b]8;;\a":   "x",
		"\x1b]never ended\nnext":               "\nnext",
		"n: \x1b71\x1b82":                      "n: 2",
		long:                                   long,
		testKey[:5] + "\x1b[1m" + testKey[5:]:  redact.KeyMark,
		testKey + "\r" + redact.KeyMark[:1]:    redact.KeyMark,
		strings.Repeat("line\n", 3*screenRows): strings.Repeat("line\n", 3*screenRows),
	} {
		output := keyedTranscript()
		for _, b := range []byte(written) {
			_, _ = output.Write([]byte{b})
		}
		if got := output.take(true); got != want {
			t.Errorf("%.40q reads as %.40q, want %.40q", written, got, want)
		}
	}
}

func TestAKeyIsHiddenWhereOutputIsCut(t *testing.T) {
	output := keyedTranscript()
	_, _ = output.Write([]byte(strings.Repeat(testKey+"\n", 9000) + "key " + testKey[:15]))
	first := output.latest() + output.take(false)
	_, _ = output.Write([]byte(testKey[15:] + "\n"))
	second := output.take(false)
	if strings.Contains(first, "sk-") || strings.Contains(first, "6789") || second != "key "+redact.KeyMark+"\n" {
		t.Errorf("got %q, and then %q", first[len(first)-80:], second)
	}
}

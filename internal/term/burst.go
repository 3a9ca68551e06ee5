package term

import (
	"bytes"
	"time"
	"unicode/utf8"
)

// The library redraws the whole line for each key. So text that comes faster than anyone types, as a paste does
// on a terminal that does not mark pastes, reaches it as one key, which the editor then swaps for the text.
const (
	burstMark = '\uf8f1'
	minBurst  = 16                    // bytes
	burstWait = 10 * time.Millisecond // for more of it
)

func isControl(b byte) bool { return b < ' ' || b == 0x7f }

// takeText moves the plain text that unread starts with to ready.
func (k *keys) takeText() {
	text := k.unread[:k.textLength()]
	if len(text) <= shortPaste { // so a tab in it is the key that completes
		text, _, _ = bytes.Cut(text, []byte("\t"))
	}
	if len(text) >= minBurst && utf8.RuneStart(text[0]) {
		text = withoutCutRune(text)
		select {
		case k.bursts <- string(text):
			k.ready = []byte(string(burstMark))
			k.unread = k.unread[len(text):]
			return
		default:
		}
	}
	k.pass(len(text))
}

// textLength returns how much of unread is text and tabs, once no more of that is coming.
func (k *keys) textLength() (n int) {
	for {
		for ; n < len(k.unread); n++ {
			if isControl(k.unread[n]) && k.unread[n] != '\t' {
				return n
			}
		}
		if n >= maxInput || !k.more(burstWait) {
			return n
		}
	}
}

func withoutCutRune(text []byte) []byte {
	for at := len(text) - 1; at > len(text)-utf8.UTFMax; at-- {
		if !utf8.FullRune(text[at:]) {
			return text[:at]
		}
	}
	return text
}

// escapeLength returns the length of the escape sequence that input starts with, which is no part of a burst.
func escapeLength(input []byte) int {
	if len(input) < 2 || isControl(input[1]) {
		return 1
	}
	if input[1] != '[' && input[1] != 'O' {
		_, size := utf8.DecodeRune(input[1:])
		return 1 + size
	}
	rest := bytes.TrimLeft(input[2:], "0123456789;")
	return min(len(input), len(input)-len(rest)+1)
}

// burst returns the text that the oldest burstMark stands for.
func (k *keys) burst() []rune {
	select {
	case text := <-k.bursts:
		return []rune(text)
	default:
		return nil
	}
}

package shell

import (
	"strings"
	"sync"
	"unicode"

	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
)

// What a report of progress shows.
const (
	latestLines = 5
	latestWidth = 200
)

// A transcript is the output of a command as a terminal would show it, without secrets.
type transcript struct {
	secrets *redact.Redactor
	keys    redact.Fingerprints
	changed chan struct{} // holds a signal once there is new output

	mu      sync.Mutex
	history clipped
	screen  *screen
	shown   string // the unfinished line, as take last gave it
}

func newTranscript(secrets *redact.Redactor, keys redact.Fingerprints) *transcript {
	t := &transcript{secrets: secrets, keys: keys, changed: make(chan struct{}, 1)}
	t.screen = newScreen(&t.history, keys)
	return t
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.write(p)
	select {
	case t.changed <- struct{}{}:
	default:
	}
	return len(p), nil
}

// take returns what is new since the last take. An unfinished line comes again, whole, once it has changed.
func (t *transcript) take(ended bool) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.changed:
	default:
	}
	t.screen.scroll(t.screen.cursor.row)
	rest := t.screen.text()
	if !ended {
		rest = t.withoutKeyStart(rest)
	}
	if t.history.total > 0 || rest != t.shown {
		_, _ = t.history.Write([]byte(rest))
	}
	t.shown = rest
	text := t.history.text(t.keys)
	t.history = clipped{}
	return t.secrets.Text(text)
}

// latest returns the last few lines that say something.
func (t *transcript) latest() string {
	t.mu.Lock()
	before := t.history.end(redact.Margin) // a key may have begun in what scrolled off
	text := before + t.screen.text()
	t.mu.Unlock()
	text = string(t.keys.Excerpt([]byte(text), len(before), len(text)))
	var lines []string
	for line := range strings.Lines(t.secrets.Text(t.withoutKeyStart(text))) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		if line != "" {
			lines = append(lines, textutil.Clip(line, latestWidth))
		}
	}
	return strings.Join(lines[max(0, len(lines)-latestLines):], "\n")
}

// withoutKeyStart keeps back a long last word that is still being written, since half a key cannot be recognised.
func (t *transcript) withoutKeyStart(text string) string {
	const harmless = 8 // bytes
	before := strings.TrimRightFunc(text, func(r rune) bool {
		return r == '-' || r == '_' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
	})
	if len(t.keys) == 0 || len(text)-len(before) <= harmless {
		return text
	}
	return before + "…"
}

package term

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/chzyer/readline"

	"agentchat/internal/base/textutil"
)

const (
	escape     = "\x1b"
	pasteStart = "\x1b[200~"
	pasteEnd   = "\x1b[201~"

	newlineMark = '↵'      // stands for a line break, which the line editor cannot hold
	deleteMark  = '\uf8f0' // the library takes Delete on an empty line for the end of input, so we handle it

	shortPaste = 200 // up to this many bytes, a paste of one line is simply typed
	// keyWait is how long the rest of an escape sequence is waited for, and how long the keyboard
	// must have been quiet before a question.
	keyWait   = 100 * time.Millisecond
	pasteWait = 2 * time.Second // for more of a paste whose end has not come
)

// keyTranslations are the keys that the library gets wrong or does not know, and what it is given for them.
var keyTranslations = []struct{ sequence, replacement string }{
	{"\x1b[3~", string(deleteMark)},
	{"\x1b\r", string(newlineMark)}, // Alt-Enter
	{"\x1b\n", string(newlineMark)},
	{"\x1b[27;2;13~", string(newlineMark)}, // Shift-Enter in xterm
	{"\x1b[13;2u", string(newlineMark)},    // in kitty
	{"\x1b[13;130u", string(newlineMark)},  // with Num Lock on
	{"\x1b[27;3;13~", string(newlineMark)}, // Alt-Enter in the same two
	{"\x1b[13;3u", string(newlineMark)},
	{"\x1b[1~", "\x01"},    // Home in tmux and PuTTY
	{"\x1b[4~", "\x05"},    // End
	{"\x1b[1;5D", "\x1bb"}, // Ctrl-Left
	{"\x1b[1;5C", "\x1bf"}, // Ctrl-Right
}

// keys is the line editor's input. It reads the terminal only while keys are wanted, so that
// an editor started by /edit has it to itself, and it turns a paste into a short placeholder.
type keys struct {
	source        io.Reader
	pending       func(wait time.Duration) bool     // whether source has input; nil where only a read can tell
	escapeCancels atomic.Bool                       // Esc is given to the editor as Ctrl-C
	ctrlJBreaks   atomic.Bool                       // Ctrl-J starts a new line, and does not end the input
	attaches      atomic.Pointer[func(string) bool] // see PromptOptions; nil without a Prompt
	injected      chan byte
	bursts        chan string // what each burstMark on its way to the editor stands for
	closed        chan struct{}

	mu      sync.Mutex
	reading chan chunk // a read of source that is under way
	unread  []byte     // from source
	ready   []byte     // for the editor
	pastes  []string   // placeholder and text, by turns
}

type chunk struct {
	data []byte
	err  error
}

func newKeys(source io.Reader) *keys {
	return &keys{
		source:   source,
		injected: make(chan byte, 1),
		bursts:   make(chan string, 4),
		closed:   make(chan struct{}),
	}
}

// inject has the editor receive key as if it were typed.
func (k *keys) inject(key byte) {
	select {
	case k.injected <- key:
	default:
	}
}

// retract drops an injected key that the editor did not get to.
func (k *keys) retract() {
	select {
	case <-k.injected:
	default:
	}
}

// Read gives one byte at a time, so that nothing typed ahead waits in the library's own buffer.
func (k *keys) Read(p []byte) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for len(k.ready) == 0 {
		if len(k.unread) > 0 {
			k.translate()
			continue
		}
		select {
		case got := <-k.next():
			k.reading = nil
			k.unread = got.data
			if len(got.data) == 0 && got.err != nil {
				return 0, io.EOF
			}
		case key := <-k.injected:
			k.ready = []byte{key}
		case <-k.closed:
			return 0, io.EOF
		}
	}
	p[0] = k.ready[0]
	k.ready = k.ready[1:]
	return 1, nil
}

func (k *keys) Close() error {
	close(k.closed)
	return nil
}

func (k *keys) next() <-chan chunk {
	if k.reading == nil {
		done := make(chan chunk, 1)
		k.reading = done
		go func() {
			data := make([]byte, 4096)
			n, err := k.source.Read(data)
			done <- chunk{data[:n], err}
		}()
	}
	return k.reading
}

// more reports whether more input came within the time.
func (k *keys) more(wait time.Duration) bool {
	if k.reading == nil && k.pending != nil {
		if !k.pending(wait) {
			return false // with no read left behind, to take a key from another program
		}
		wait = pasteWait
	}
	if len(k.reading) > 0 { // or a short wait might end first
		wait = pasteWait
	}
	select {
	case got := <-k.next():
		k.reading = nil
		k.unread = append(k.unread, got.data...)
		return len(got.data) > 0
	case <-time.After(wait):
		return false
	}
}

// take returns the next key, run of text or paste, if one comes within the time.
func (k *keys) take(wait time.Duration) (key string, pressed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.ready) == 0 {
		if len(k.unread) == 0 && !k.more(wait) {
			return "", false
		}
		k.escapeCancels.Store(true)
		k.translate()
	}
	key = string(k.ready)
	k.ready = nil
	if key == string(burstMark) {
		key = string(k.burst())
	}
	return key, true
}

// takeCooked reads what was typed while the terminal was not ours, and gave Enter as Ctrl-J.
func (k *keys) takeCooked() {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := len(k.unread)
	for k.pending != nil && len(k.unread) < maxInput {
		if !k.more(0) {
			break
		}
	}
	k.unread = append(k.unread[:before], bytes.ReplaceAll(k.unread[before:], []byte("\n"), []byte("\r"))...)
}

// midSequence reports whether unread is only the start of an escape sequence that we know.
func (k *keys) midSequence() bool {
	startOf := func(sequence string) bool {
		return len(k.unread) < len(sequence) && strings.HasPrefix(sequence, string(k.unread))
	}
	for _, key := range keyTranslations {
		if startOf(key.sequence) {
			return true
		}
	}
	return startOf(pasteStart)
}

// translate moves one key, or one paste, from unread to ready.
func (k *keys) translate() {
	for k.midSequence() {
		if !k.more(keyWait) {
			break
		}
	}
	take := func(sequence string) (found bool) {
		k.unread, found = bytes.CutPrefix(k.unread, []byte(sequence))
		return found
	}
	for _, key := range keyTranslations {
		if take(key.sequence) {
			k.ready = []byte(key.replacement)
			return
		}
	}
	switch {
	case take(pasteStart):
		k.ready = []byte(k.abbreviate(k.readPaste()))
	case take("\r\n"):
		k.ready = []byte("\r")
	case k.ctrlJBreaks.Load() && take("\n"):
		k.ready = []byte(string(newlineMark))
	case take("\x00"): // which the library takes for the end of input
	case string(k.unread) == escape: // the Esc key itself, which would swallow the next one
		k.unread = nil
		if k.escapeCancels.Load() {
			k.ready = []byte{readline.CharInterrupt}
		}
	case k.unread[0] == escape[0]:
		k.pass(escapeLength(k.unread))
	case isControl(k.unread[0]):
		k.pass(1)
	default:
		k.takeText()
	}
}

// pass moves n bytes from unread to ready as they are.
func (k *keys) pass(n int) {
	k.ready = k.unread[:n:n]
	k.unread = k.unread[n:]
}

// readPaste takes the text up to the end of a paste, with its line ends made "\n".
func (k *keys) readPaste() string {
	searched := 0
	for !bytes.Contains(k.unread[searched:], []byte(pasteEnd)) {
		searched = max(0, len(k.unread)-len(pasteEnd))
		if !k.more(pasteWait) {
			break
		}
	}
	pasted, rest, _ := bytes.Cut(k.unread, []byte(pasteEnd))
	k.unread = rest
	text := strings.ReplaceAll(string(pasted), "\r\n", "\n")
	return strings.ReplaceAll(text, "\r", "\n")
}

// abbreviate returns what the editor shows for a paste: the text if it is short and plain, or else a placeholder.
func (k *keys) abbreviate(text string) string {
	const special = "\n\t" + string(newlineMark) + string(deleteMark) + string(burstMark)
	plain := len(text) <= shortPaste && textutil.Visible(text) == text && !strings.ContainsAny(text, special)
	if plain && !k.actsIfTyped(text) {
		return text
	}
	size := textutil.Count(utf8.RuneCountInString(text), "character")
	if lines := strings.Count(strings.TrimRight(text, "\n"), "\n"); lines > 0 {
		size = textutil.Count(lines+1, "line")
	}
	placeholder := fmt.Sprintf("[paste %d: %s]", len(k.pastes)/2+1, size)
	k.pastes = append(k.pastes, placeholder, text)
	return placeholder
}

// actsIfTyped reports whether text would run a command or attach a file, which a paste must not.
func (k *keys) actsIfTyped(text string) bool {
	attaches := k.attaches.Load()
	return attaches != nil && (*attaches)(text) || strings.HasPrefix(strings.TrimSpace(text), "!")
}

// expand returns the message that a typed line stands for.
func (k *keys) expand(line string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	pairs := append([]string{string(newlineMark), "\n"}, k.pastes...)
	return strings.NewReplacer(pairs...).Replace(line)
}

package term

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chzyer/readline"
	"golang.org/x/term"
)

const (
	bracketedPasteOn  = "\x1b[?2004h"
	bracketedPasteOff = "\x1b[?2004l"
)

// ErrInterrupt is Ctrl-C at a prompt.
var ErrInterrupt = errors.New("interrupted")

// An editor reads lines from a real terminal. It wraps the readline library and works around its faults.
type editor struct {
	in, out         *os.File
	screen          *Screen
	keys            *keys
	ahead           *typeahead
	library         *readline.Instance
	prompt          promptLine
	request         atomic.Pointer[lineRequest]
	found           cycle
	releaseTerminal func() // undoes claimTerminal
}

type lineRequest struct {
	intro    string // printed before the prompt
	prompt   string
	draft    string // what the line starts as
	secret   bool
	fresh    bool // keys typed before the prompt are kept for later
	message  bool // it is no question, so Esc has nothing to cancel
	complete func(line string) (typed string, candidates []string)
	find     func(line string) (typed string, replacements []string)
}

func newEditor(in, out *os.File, screen *Screen) *editor {
	e := &editor{in: in, out: out, screen: screen, keys: newKeys(in)}
	e.keys.pending = inputPending(in)
	e.keys.ctrlJBreaks.Store(hasCtrlJ())
	e.ahead = &typeahead{keys: e.keys, show: screen.showTyping}
	e.prompt.width = width(out)
	nothing := func() error { return nil }
	// The error is from reading settings that we do not give.
	e.library, _ = readline.NewEx(&readline.Config{
		Stdin:                  e.keys,
		Stdout:                 rawWriter{out},
		Stderr:                 rawWriter{out},
		FuncIsTerminal:         func() bool { return true },
		FuncMakeRaw:            nothing,
		FuncExitRaw:            nothing,
		FuncGetWidth:           func() int { return e.prompt.width },
		FuncOnWidthChanged:     func(tell func()) { e.prompt.tellWidth = tell },
		FuncFilterInputRune:    e.filterKey,
		DisableAutoSaveHistory: true,
		HistoryLimit:           historyLines,
		HistorySearchFold:      true,
		EOFPrompt:              "\n",
		AutoComplete:           e,
		Listener:               e,
		Painter:                e,
	})
	e.prompt.library = e.library
	readline.DefaultOnWidthChanged(e.resize)
	e.claimTerminal()
	e.keys.takeCooked()
	return e
}

// hasCtrlJ reports whether that key differs from Enter. A dumb terminal, such as an editor's, sends one for the other.
func hasCtrlJ() bool { return os.Getenv("TERM") != "dumb" }

func (e *editor) resize() {
	if above := e.prompt.resize(width(e.out)); above != "" {
		e.screen.printAbovePrompt(above)
	}
}

// filterKey handles Ctrl-Z, and gives the library a key that does nothing in its place.
func (e *editor) filterKey(key rune) (rune, bool) {
	if key == readline.CharCtrlZ {
		e.suspend()
		return readline.CharBell, true
	}
	if key == burstMark && e.library.Operation.IsSearchMode() {
		return e.searchFor(e.keys.burst()), true
	}
	return key, true
}

// searchFor adds text to the search of the history, and returns its last key for the library to add.
func (e *editor) searchFor(text []rune) rune {
	if len(text) == 0 {
		return readline.CharBell
	}
	last := min(len(text), shortPaste) - 1
	for _, key := range text[:last] {
		e.library.Operation.SearchChar(key)
	}
	return text[last]
}

func width(file *os.File) int {
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

// claim undoes what has been done to the process's terminal. It is nil if nothing has.
var claim atomic.Pointer[func()]

// Rescue gives the terminal back for a process that must end though it is stuck. It takes no lock,
// and does not wait for a terminal that has stopped reading.
func Rescue() {
	release := claim.Load()
	if release == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), keyWait)
	defer cancel()
	_, _ = cancellable(ctx, func() (struct{}, error) {
		(*release)()
		return struct{}{}, nil
	})
}

// claimTerminal sets the terminal up for the time between prompts, with pastes marked.
func (e *editor) claimTerminal() {
	restore := queueKeys(e.in)
	e.setMode(bracketedPasteOn)
	release := func() {
		claim.Store(nil)
		restore()
		e.setMode(bracketedPasteOff)
	}
	claim.Store(&release)
	e.releaseTerminal = release
}

func (e *editor) setMode(sequence string) {
	if os.Getenv("TERM") != "dumb" {
		_, _ = io.WriteString(e.out, sequence)
	}
}

// read returns a line, ErrInterrupt for Ctrl-C, or io.EOF for Ctrl-D.
func (e *editor) read(ctx context.Context, request lineRequest) (Line, error) {
	resume := e.ahead.pause()
	defer resume()
	if request.fresh && e.keys.pending != nil {
		e.ahead.settle(ctx) // while it can still be shown
	}
	// Output waits while the user types. A key that does nothing else gets it printed on the library's goroutine.
	release := e.screen.hold(func() { e.keys.inject(readline.CharBell) })
	defer release()
	cooked, err := term.MakeRaw(int(e.in.Fd()))
	if err != nil {
		return Line{}, err
	}
	defer func() { _ = term.Restore(int(e.in.Fd()), cooked) }()
	if request.fresh && e.keys.pending == nil {
		e.ahead.settle(ctx) // a console gives up a half-typed line only in raw mode
	}
	if ctx.Err() != nil {
		return Line{}, ctx.Err()
	}
	e.keys.escapeCancels.Store(!request.message)
	e.keys.ctrlJBreaks.Store(request.message && hasCtrlJ())
	defer e.keys.ctrlJBreaks.Store(hasCtrlJ())
	above := e.prompt.set(request.prompt, width(e.out))
	_, _ = io.WriteString(rawWriter{e.out}, request.intro+above)
	e.request.Store(&request)

	typed, err := e.readline(ctx, request.draft)
	switch {
	case ctx.Err() != nil:
		return Line{}, ctx.Err()
	case errors.Is(err, readline.ErrInterrupt):
		return Line{Typed: typed}, ErrInterrupt
	case err != nil:
		_, _ = io.WriteString(e.out, "\r")
		return Line{}, err
	}
	return Line{typed, e.keys.expand(typed)}, nil
}

// readline runs the library. That cannot be cancelled, so once ctx ends it is sent Ctrl-C until it returns.
func (e *editor) readline(ctx context.Context, draft string) (string, error) {
	returned := make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		select {
		case <-ctx.Done():
		case <-returned:
			return
		}
		for {
			e.keys.inject(readline.CharInterrupt)
			select {
			case <-returned:
				e.keys.retract()
				return
			case <-time.After(keyWait):
			}
		}
	}()
	if draft != "" {
		e.library.Operation.SetBuffer(draft)
	}
	typed, err := e.library.Readline()
	close(returned)
	<-stopped
	return typed, err
}

// OnChange is called by the library after each key.
func (e *editor) OnChange(typed []rune, at int, key rune) ([]rune, int, bool) {
	if key != readline.CharTab && key != readline.CharBell {
		e.found = cycle{}
	}
	switch {
	case key == readline.CharTab && len(e.found.choices) > 0:
		return e.found.advance(typed, at)
	case key == readline.CharBell:
		if waiting := e.screen.takeHeld(); waiting != "" {
			_, _ = io.WriteString(e.library.Stderr(), waiting)
		}
	case key == burstMark && at > 0 && typed[at-1] == burstMark:
		text := e.keys.burst()
		return slices.Replace(typed, at-1, at, text...), at - 1 + len(text), true
	case key == deleteMark && at > 0 && typed[at-1] == deleteMark:
		return slices.Delete(typed, at-1, min(at+1, len(typed))), at - 1, true
	}
	return nil, 0, false
}

// Paint is called by the library to draw the line. The library then steps back one column
// for each character after the cursor, so a wide one needs another step from us.
func (e *editor) Paint(typed []rune, at int) []rune {
	shown := slices.Clone(typed)
	if e.request.Load().secret {
		for i, r := range shown {
			if r != '\n' {
				shown[i] = '*'
			}
		}
	}
	for _, r := range shown[at:len(typed)] {
		if (readline.Runes{}).Width(r) == 2 {
			shown = append(shown, '\b')
		}
	}
	return shown
}

// Do is called by the library for Tab.
func (e *editor) Do(typed []rune, at int) (endings [][]rune, length int) {
	complete := e.request.Load().complete
	if complete == nil || len(e.found.choices) > 0 {
		return nil, 0
	}
	word, candidates := complete(string(typed[:at]))
	widest := 0
	for _, candidate := range candidates {
		if ending, found := strings.CutPrefix(candidate, word); found {
			endings = append(endings, []rune(ending))
			widest = max(widest, columns(candidate))
		}
	}
	if len(endings) == 0 {
		e.startCycle(string(typed[:at]))
	}
	if len(endings) > 1 && widest+2 > width(e.out) { // the library's menu would have no columns, and divide by that
		shared, _ := readline.Runes{}.Aggregate(endings)
		endings = [][]rune{shared}
	}
	return endings, len([]rune(word))
}

// suspend runs on the library's goroutine, during a read.
func (e *editor) suspend() {
	e.library.Clean()
	e.releaseTerminal()
	suspend()
	e.claimTerminal()
	_, _ = term.MakeRaw(int(e.in.Fd())) // read restores the terminal
	e.library.Refresh()
}

// runProgram gives the terminal to another program until it ends.
func (e *editor) runProgram(cmd *exec.Cmd) error {
	resume := e.ahead.pause()
	defer resume()
	release := e.screen.hold(func() {})
	defer release()
	e.releaseTerminal()
	defer e.keys.takeCooked()
	defer e.claimTerminal()
	cmd.Stdin = e.in
	cmd.Stdout = e.out
	cmd.Stderr = e.out
	return cmd.Run()
}

// close leaves the library's goroutines to the end of the process: its own Close races with their start.
func (e *editor) close() {
	e.releaseTerminal()
	_ = e.keys.Close()
}

// A rawWriter ends lines for a terminal in raw mode.
type rawWriter struct{ io.Writer }

func (w rawWriter) Write(p []byte) (int, error) {
	_, err := w.Writer.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	return len(p), err
}

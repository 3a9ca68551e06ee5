// Package term is the terminal: it alone reads stdin, and it draws events, answers and questions for any front end.
package term

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"agentchat/internal/base/ask"
	"agentchat/internal/trace"
)

// A Terminal is the user's end of the standard streams, whether or not they are a real terminal.
type Terminal struct {
	Screen *Screen
	in     io.Reader
	editor func() *editor // nil without a terminal; made on first use

	asking       chan struct{} // held during a question
	toldOfReason bool          // the user has been shown how to say why not; guarded by asking

	mu        sync.Mutex
	opened    *editor
	interrupt func() // what Ctrl-C does when typed in answer to a question
}

// Options say how a run is shown.
type Options struct {
	Trace, JSON bool
}

// Open takes over the streams. interrupt is called when the user presses Ctrl-C at a question.
func Open(in io.Reader, out, errOut io.Writer, options Options, interrupt func()) *Terminal {
	t := &Terminal{
		Screen:    newScreen(out, errOut, options),
		in:        in,
		asking:    make(chan struct{}, 1),
		interrupt: interrupt,
	}
	if isTerminal(in) && isTerminal(errOut) {
		t.editor = sync.OnceValue(func() *editor {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.opened = newEditor(in.(*os.File), errOut.(*os.File), t.Screen)
			return t.opened
		})
	}
	return t
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Interactive reports whether there is a user to ask.
func (t *Terminal) Interactive() bool { return t.editor != nil }

// Asker returns the way to ask the user, or nil if there is none.
func (t *Terminal) Asker() ask.Func {
	if !t.Interactive() {
		return nil
	}
	return t.ask
}

func (t *Terminal) setInterrupt(interrupt func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.interrupt = interrupt
}

// Complain prints an error that ends the program.
func Complain(errOut io.Writer, err error) {
	trace.Sink(newScreen(io.Discard, errOut, Options{}).Show).Report(trace.Error, err)
}

// Close gives the terminal back as it was.
func (t *Terminal) Close() {
	t.Screen.mute()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.opened != nil {
		t.opened.close()
		t.opened = nil
	}
}

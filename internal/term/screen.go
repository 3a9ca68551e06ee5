package term

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// maxHeld bounds what waits while the user types; past it, a chatty server's lines are dropped.
const maxHeld = 1 << 20

// A Screen shows events. The answer goes to stdout and everything else to stderr.
type Screen struct {
	out                    *checkedWriter
	err                    io.Writer
	errTerminal            *os.File // err, if it is a terminal that lines can be laid out for
	live                   bool     // stdout is a terminal, so the answer streams
	wraps                  bool     // and can be wrapped at words
	errPalette, outPalette trace.Palette
	quiet                  trace.Detail // the detail without a trace
	json                   trace.Sink
	hide                   func(string) string // takes the secrets out of what commands print

	mu      sync.Mutex
	detail  trace.Detail
	spinner spinner
	answer  *markdown       // of the reply that is streaming
	said    strings.Builder // of that reply, if it cannot be shown yet
	open    io.Writer       // the stream whose line is unfinished
	thought bool            // and that line is reasoning
	column  int             // how wide that line is
	wake    func()          // set while the user types
	held    strings.Builder
	closed  bool

	calls     callView
	attended  time.Time // when the user last typed a line
	onlyValue bool      // see OnlyValue
}

func newScreen(out, errOut io.Writer, options Options) *Screen {
	capable := os.Getenv("TERM") != "dumb"
	colour := capable && os.Getenv("NO_COLOR") == ""
	s := &Screen{out: &checkedWriter{to: out}, err: errOut, live: isTerminal(out)}
	s.hide = func(text string) string { return text }
	s.wraps = capable && s.live
	s.outPalette = trace.Palette(colour && s.live)
	s.errPalette = trace.Palette(colour && isTerminal(errOut))
	s.calls.palette = s.errPalette
	s.attended = time.Now()
	if isTerminal(errOut) {
		s.quiet = trace.Calls
		if capable {
			s.errTerminal = errOut.(*os.File)
			s.spinner = spinner{mu: &s.mu, out: s.errTerminal}
		}
	}
	if options.JSON {
		s.json = trace.JSON(s.out)
	}
	s.SetTrace(options.Trace)
	return s
}

// SetTrace turns the full trace on or off.
func (s *Screen) SetTrace(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detail = s.quiet
	if on {
		s.detail = trace.Full
	}
}

// Tracing reports whether the full trace is on.
func (s *Screen) Tracing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.detail == trace.Full
}

// Show is the trace.Sink of a run.
func (s *Screen) Show(e trace.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || e.Type == trace.Stderr && s.detail != trace.Full {
		return
	}
	if s.json != nil {
		s.json(e)
	}
	switch e.Type {
	case trace.Text:
		s.text(e.Text)
		s.keepTyping()
		return
	case trace.Reasoning:
		s.reasoning(e.Text)
		s.keepTyping()
		return
	case trace.ToolCall:
		s.endReply(true)
	case trace.Request, trace.Retry:
		s.endReply(false)
	case trace.Result:
		if s.onlyValue && s.json == nil && !e.Failed {
			s.spinner.stop()
			fmt.Fprintln(s.out, safeJSON(e.Text))
		}
	case trace.TurnEnd:
		s.endReply(false)
		if !s.live && s.json == nil && !e.Failed && !s.onlyValue {
			fmt.Fprintln(s.out, strings.TrimRight(textutil.Safe(e.Text), "\n"))
		}
	}
	s.printEvent(e)
	s.spinner.follow(e)
	s.spin()
}

// text streams the answer to a terminal. Into a pipe it waits for the end of the turn,
// since a reply that goes on to call tools, or that fails, is not the answer.
func (s *Screen) text(piece string) {
	if s.json != nil {
		return
	}
	if !s.live {
		s.said.WriteString(piece)
		return
	}
	if s.answer == nil {
		s.answer = &markdown{
			palette: s.outPalette,
			width:   s.Width,
			write:   (&answerWriter{screen: s}).write,
		}
	}
	s.answer.add(textutil.Safe(strings.TrimSuffix(piece, "\r")))
}

// An answerWriter wraps one reply's styled text as it streams.
type answerWriter struct {
	screen  *Screen
	wrapper prose
}

func (w *answerWriter) write(text string) {
	s := w.screen
	if s.open == nil || s.thought {
		w.wrapper.restartRow()
	}
	if s.wraps {
		text = w.wrapper.wrap(text, s.Width())
	}
	s.stream(s.out, text, false)
}

func (s *Screen) reasoning(piece string) {
	if s.json == nil && s.detail > trace.Notices {
		s.stream(s.err, textutil.Safe(piece), true)
	}
}

func (s *Screen) stream(to io.Writer, text string, thought bool) {
	if text == "" {
		return
	}
	s.spinner.stop()
	if s.thought != thought {
		s.endLine()
	}
	if s.open == nil {
		s.column = 0
	}
	s.column = columnAfter(s.column, text)
	s.open = to
	s.thought = thought
	if strings.HasSuffix(text, "\n") {
		s.open = nil
	}
	if thought {
		text = s.errPalette.Paint(text, color.Faint)
	}
	_, _ = io.WriteString(to, text)
}

func (s *Screen) endLine() {
	if s.open != nil {
		s.spinner.stop()
		_, _ = io.WriteString(s.open, "\n")
		s.open = nil
	}
}

func (s *Screen) endReply(beforeCall bool) {
	if s.answer != nil {
		s.answer.flush()
		s.answer = nil
	}
	s.endLine()
	text := strings.TrimSpace(s.said.String())
	if beforeCall && text != "" {
		s.printEvent(trace.Event{Type: trace.Note, Text: text})
	}
	s.said.Reset()
}

func (s *Screen) printErr(text string) {
	s.calls.headline = ""
	if s.wake != nil {
		if s.held.Len() < maxHeld {
			s.held.WriteString(text)
		}
		s.wake()
		return
	}
	s.spinner.stop()
	s.endLine()
	_, _ = io.WriteString(s.err, text)
}

func (s *Screen) spin() {
	s.keepTyping()
	if s.wake == nil && s.open == nil {
		s.spinner.start()
	}
}

// Busy shows a spinner with label until the returned function is called.
func (s *Screen) Busy(label string) (done func()) {
	set := func(label string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.spinner.stop()
		s.spinner.label = label
		s.spin()
	}
	set(locale.T(label))
	return func() { set("") }
}

// Hide has all that a command prints passed through hide. Events come without secrets. Call it before printing.
func (s *Screen) Hide(hide func(string) string) { s.hide = hide }

// Print shows what a command has to say, on stdout unless that holds JSON events. Outside text in it is made safe.
func (s *Screen) Print(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spinner.stop()
	var to io.Writer = s.out
	if s.json != nil {
		to = s.err
	}
	fmt.Fprintln(to, strings.TrimRight(textutil.Safe(s.hide(fmt.Sprintf(format, args...))), "\n"))
}

// Width returns the columns of the terminal that Print writes to, or 0 if it is not one.
func (s *Screen) Width() int {
	to := s.out.to
	if s.json != nil {
		to = s.err
	}
	if !isTerminal(to) {
		return 0
	}
	return width(to.(*os.File))
}

// Data prints a server's content. Unlike Print, it keeps the line endings.
func (s *Screen) Data(text string) {
	lines := strings.Split(s.hide(text), "\r\n")
	for i, line := range lines {
		lines[i] = textutil.Safe(line)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spinner.stop()
	fmt.Fprintln(s.out, strings.TrimSuffix(strings.Join(lines, "\r\n"), "\n"))
}

// hold keeps output back while the user types, and calls wake when there is some. The returned function ends that.
func (s *Screen) hold(wake func()) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spinner.stop()
	s.endLine()
	s.wake = wake
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.wake = nil
		s.attended = time.Now()
		s.printErr(s.held.String())
		s.held.Reset()
		s.spin()
	}
}

// printAbovePrompt prints text only if the user is typing.
func (s *Screen) printAbovePrompt(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.wake != nil {
		s.printErr(text)
	}
}

func (s *Screen) takeHeld() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.held.Reset()
	return s.held.String()
}

// Lost returns an error if something could not be written to stdout, as on a full disk.
func (s *Screen) Lost() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out.err != nil {
		return fault.WithHint(fmt.Errorf("cannot write to stdout: %w", s.out.err),
			"check where it is redirected; `agentchat chats show` prints a saved answer again")
	}
	return nil
}

// A checkedWriter remembers its first error.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// mute ends the last line and drops all later events.
func (s *Screen) mute() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spinner.stop()
	s.endLine()
	s.closed = true
}

// Translate returns english in the user's language, except with --json, whose texts scripts read.
func (s *Screen) Translate(english string) string {
	if s.json != nil {
		return english
	}
	return locale.T(english)
}

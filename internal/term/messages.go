package term

import (
	"context"
	"os"
	"os/signal"
	"strings"
)

// A Line is one message or command of the user's.
type Line struct {
	Typed string // as it was on the screen
	Text  string // with pastes and line breaks
}

// Unfolded returns what was typed, with its line breaks but without the pastes.
func (l Line) Unfolded() string { return unfold(l.Typed) }

func unfold(typed string) string { return strings.ReplaceAll(typed, string(newlineMark), "\n") }

// Command returns the slash command that l is, if it is one.
// Only what was typed can be a command, never the inside of a paste. A path is a message too.
func (l Line) Command() (name, args string, found bool) {
	word, args, _ := strings.Cut(strings.TrimSpace(l.Text), " ")
	if !strings.HasPrefix(strings.TrimSpace(l.Typed), "/") || strings.ContainsAny(word[1:], "/\n") {
		return "", "", false
	}
	return word[1:], strings.TrimSpace(args), true
}

// waitsForTurn reports whether l is for agentchat or the shell, and so cannot steer the model.
func (l Line) waitsForTurn() bool {
	_, _, isCommand := l.Command()
	return isCommand || strings.HasPrefix(strings.TrimSpace(l.Typed), "!")
}

// continues reports whether typed ends in a backslash that asks for another line.
// One that ends a word is left alone, since it may end a Windows path.
func continues(typed string) bool { return typed == `\` || strings.HasSuffix(typed, ` \`) }

// PromptOptions tell a Prompt what lines mean to its front end.
type PromptOptions struct {
	HistoryFile string              // "" keeps no typed lines
	Redact      func(string) string // keeps secrets out of that file
	// Complete returns the word before the cursor, and what it could become.
	Complete func(ctx context.Context, typed string) (word string, candidates []string)
	// Find is asked when nothing completes the word. It returns the word, and what could replace it.
	Find func(ctx context.Context, typed string) (word string, replacements []string)
	// Attaches reports whether text would attach a file if it were typed, which a paste must not.
	Attaches func(text string) bool
	// OnlyLooks reports whether a command makes no difference to the messages after it.
	OnlyLooks func(command string) bool
}

// A Prompt reads the user's lines one after another, with those that are typed while work is going on.
type Prompt struct {
	terminal   *Terminal
	editor     *editor
	options    PromptOptions
	past       history
	interrupts chan os.Signal
}

// Prompt takes over Ctrl-C until Close. The terminal must be interactive.
func (t *Terminal) Prompt(options PromptOptions) *Prompt {
	p := &Prompt{terminal: t, editor: t.editor(), options: options, interrupts: make(chan os.Signal, 1)}
	signal.Notify(p.interrupts, os.Interrupt)
	p.editor.keys.attaches.Store(&options.Attaches)
	p.past = history{options.HistoryFile, p.editor, options.Redact}
	p.past.load()
	return p
}

// Close gives Ctrl-C back.
func (p *Prompt) Close() { signal.Stop(p.interrupts) }

// Next returns a line that was typed ahead or, if there is none, asks for one.
// Its error is ErrInterrupt for Ctrl-C, and io.EOF for Ctrl-D.
func (p *Prompt) Next(ctx context.Context) (Line, error) {
	l, found := p.editor.ahead.next()
	if !found || ctx.Err() != nil {
		return p.read(ctx)
	}
	p.accept(l)
	return l, nil
}

// Steering removes and returns the messages that have been typed during the work in progress.
func (p *Prompt) Steering(ctx context.Context) []Line {
	p.editor.ahead.poll(ctx)
	if ctx.Err() != nil {
		return nil
	}
	lines := p.editor.ahead.messages(p.options.OnlyLooks)
	for _, l := range lines {
		p.accept(l)
	}
	return lines
}

func (p *Prompt) accept(typedAhead Line) {
	p.terminal.Screen.echo(typedAhead.Typed)
	p.past.add(typedAhead)
}

// read reads lines until one does not end in a backslash.
func (p *Prompt) read(ctx context.Context) (message Line, _ error) {
	request := lineRequest{
		prompt:   p.terminal.Screen.prompt(),
		draft:    p.editor.ahead.takeDraft(),
		message:  true,
		complete: func(typed string) (string, []string) { return p.options.Complete(ctx, unfold(typed)) },
		find:     func(typed string) (string, []string) { return p.options.Find(ctx, unfold(typed)) },
	}
	for {
		l, err := p.editor.read(ctx, request)
		if err != nil {
			return l, err
		}
		if !continues(l.Typed) {
			message.Typed += l.Typed
			message.Text += l.Text
			break
		}
		message.Typed += strings.TrimRight(l.Typed[:len(l.Typed)-1], " ") + string(newlineMark)
		message.Text += strings.TrimRight(l.Text[:len(l.Text)-1], " ") + "\n"
		request.prompt = "… "
		request.draft = ""
	}
	if strings.TrimSpace(message.Typed) != "" {
		p.past.add(message)
	}
	return message, nil
}

// During takes in what is typed while work runs. Ctrl-C or Esc cancels it.
func (p *Prompt) During(ctx context.Context, work func(context.Context) error) (cancelled bool, err error) {
	turn, cancel := context.WithCancel(ctx)
	defer cancel()
	p.terminal.setInterrupt(cancel)
	select {
	case <-p.interrupts: // from before this turn
	default:
	}
	go func() {
		select {
		case <-p.interrupts:
			cancel()
		case <-turn.Done():
		}
	}()
	stop := p.editor.ahead.listen(turn, cancel)
	err = work(turn)
	stop()
	cancelled = turn.Err() != nil
	if cancelled {
		p.editor.ahead.unsend() // the user said stop, so no message goes out by itself
	}
	return cancelled, err
}

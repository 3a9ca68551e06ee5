package term

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/chzyer/readline"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
)

const (
	listenEvery = 15 * time.Millisecond
	// typingPause is how long a question waits for the next key of a half-typed line, which must not answer it.
	typingPause = time.Second
)

// typeahead takes in what is typed while no prompt is showing: the finished lines, and the one being typed.
type typeahead struct {
	keys *keys
	show func(status string)

	mu      sync.Mutex
	cancel  func() // of the work in progress; nil if there is none, or it has been cancelled
	pauses  int    // how many others have the keyboard
	queue   []Line
	draft   []byte
	lastKey time.Time
}

// listen reads the keyboard until ctx ends or stop is called. Esc calls cancel.
func (t *typeahead) listen(ctx context.Context, cancel func()) (stop func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel = cancel
	t.show(t.status())
	ctx, done := context.WithCancel(ctx)
	go func() {
		wait := keyWait // after a quick command, the keys are still there for the line editor
		for t.keys.pending != nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
				t.poll(ctx)
			}
			wait = listenEvery
		}
	}()
	return func() {
		done()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.cancel = nil
		t.show("")
	}
}

// poll takes in the keys that have come. Those that follow a cancel are for the next prompt.
func (t *typeahead) poll(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pauses == 0 && t.keys.pending != nil {
		t.read(ctx, func() time.Duration { return 0 })
	}
}

// settle takes in all that is typed until the keyboard is quiet, so that none of it answers a question.
func (t *typeahead) settle(ctx context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.read(ctx, func() time.Duration {
		if len(t.draft) == 0 {
			return keyWait
		}
		return max(keyWait, typingPause-time.Since(t.lastKey))
	})
}

func (t *typeahead) read(ctx context.Context, wait func() time.Duration) {
	for ctx.Err() == nil {
		key, pressed := t.keys.take(wait())
		if !pressed {
			return
		}
		t.press(key)
		if t.cancel != nil {
			t.show(t.status())
		}
	}
}

// pause leaves the keyboard to a question or another program until resume is called.
func (t *typeahead) pause() (resume func()) {
	add := func(n int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.pauses += n
	}
	add(1)
	return func() { add(-1) }
}

// press edits the draft. The keys that move the cursor do nothing.
func (t *typeahead) press(key string) {
	if key == "" || key == string(deleteMark) {
		return
	}
	t.lastKey = time.Now()
	switch first := key[0]; {
	case key == escape, first == readline.CharInterrupt:
		if t.cancel != nil {
			t.cancel()
		}
	case first == readline.CharEnter, first == readline.CharCtrlJ:
		t.enter()
	case first == readline.CharBackspace, first == readline.CharCtrlH:
		_, size := utf8.DecodeLastRune(t.draft)
		t.draft = t.draft[:len(t.draft)-size]
	case first == readline.CharCtrlU:
		t.draft = nil
	case first == readline.CharCtrlW:
		words := strings.TrimRight(string(t.draft), " ")
		t.draft = t.draft[:strings.LastIndexByte(words, ' ')+1]
	case first == readline.CharDelete && len(t.draft) == 0: // Ctrl-D
		t.queue = append(t.queue, Line{Typed: "/exit", Text: "/exit"})
	case !isControl(first) && len(t.draft) < maxInput:
		t.draft = append(t.draft, key...)
	}
}

func (t *typeahead) enter() {
	typed := string(t.draft)
	t.draft = nil
	switch {
	case continues(typed):
		t.draft = []byte(strings.TrimRight(typed[:len(typed)-1], " ") + string(newlineMark))
	case strings.TrimSpace(typed) != "":
		t.queue = append(t.queue, Line{Typed: typed, Text: t.keys.expand(typed)})
	}
}

// status is what the user is shown of it all.
func (t *typeahead) status() string {
	const most = 1000 // bytes: more than a row holds
	switch {
	case len(t.draft) > 0:
		end := t.draft[max(0, len(t.draft)-most):]
		return "> " + textutil.Safe(strings.ReplaceAll(strings.ToValidUTF8(string(end), ""), "\t", " "))
	case len(t.queue) == 1:
		return locale.Sprintf("queued: %s", textutil.Brief(t.queue[0].Typed, most))
	case len(t.queue) > 1:
		latest := t.queue[len(t.queue)-1]
		return locale.Sprintf("queued %d lines: %s", len(t.queue), textutil.Brief(latest.Typed, most))
	}
	return ""
}

// messages removes and returns the lines that can steer the turn.
// One that follows a command such as /new is meant for after it, and stays.
func (t *typeahead) messages(onlyLooks func(command string) bool) (taken []Line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var kept []Line
	blocked := false
	for _, l := range t.queue {
		if blocked || l.waitsForTurn() {
			kept = append(kept, l)
			name, _, _ := l.Command()
			blocked = blocked || !onlyLooks(name)
		} else {
			taken = append(taken, l)
		}
	}
	t.queue = kept
	t.show(t.status())
	return taken
}

// next removes and returns the oldest line.
func (t *typeahead) next() (l Line, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) == 0 {
		return Line{}, false
	}
	l = t.queue[0]
	t.queue = t.queue[1:]
	return l, true
}

// unsend turns the waiting messages back into the draft.
func (t *typeahead) unsend() {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, l := range t.queue {
		if !l.waitsForTurn() {
			parts = append(parts, l.Typed)
		}
	}
	if len(t.draft) > 0 {
		parts = append(parts, string(t.draft))
	}
	t.queue = slices.DeleteFunc(t.queue, func(l Line) bool { return !l.waitsForTurn() })
	t.draft = []byte(strings.Join(parts, string(newlineMark)))
}

// takeDraft removes and returns the half-typed line.
func (t *typeahead) takeDraft() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	draft := string(t.draft)
	t.draft = nil
	return draft
}

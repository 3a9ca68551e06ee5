package term

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

const (
	frameTime = 100 * time.Millisecond
	liveLines = 4 // of a running command
)

// A running is a command of the workspace that has not ended.
type running struct {
	active bool
	began  time.Time // zero until the spinner starts
	latest []string
}

// A spinner draws the last line of a terminal while the user waits. Its methods are called with mu held.
// The zero value draws nothing.
type spinner struct {
	mu      *sync.Mutex
	out     *os.File
	label   string // "" when there is nothing to wait for
	calls   int    // in flight
	timer   *time.Timer
	frame   int
	drawn   bool
	typing  string // what the user is typing or has queued, which takes the place of label
	below   bool   // it is drawn under an unfinished line, to which the cursor goes back
	command running
	above   int // rows of the command's output that are drawn above the last line
}

// follow keeps the label true to what is going on.
func (s *spinner) follow(e trace.Event) {
	switch e.Type {
	case trace.Request:
		s.label = locale.T("waiting for the model")
	case trace.ToolCall:
		s.calls++
		s.label = locale.Sprintf("running %s", e.Tool)
		s.command = running{active: e.Workspace == "run_command"}
	case trace.ToolResult:
		s.command = running{}
		s.calls--
		if s.calls == 0 {
			s.label = ""
		}
	case trace.Progress:
		if s.command.active {
			s.command.latest, _ = lastLines(e.Text, liveLines)
		} else if s.label != "" {
			s.label = e.Origin + " " + progress(e) + " " + e.Text
		}
	case trace.TurnEnd:
		s.command = running{}
		s.label = ""
	}
	if s.label == "" {
		s.stop()
	}
}

func progress(e trace.Event) string {
	if e.Total <= 0 {
		return fmt.Sprint(e.Done)
	}
	share := min(max(e.Done/e.Total, 0), 1)
	return fmt.Sprintf("%s %.0f%%", Bar(share, 20), 100*share)
}

// Bar draws a share, from 0 to 1, in so many cells.
func Bar(share float64, cells int) string {
	full := int(share*float64(cells) + 0.5)
	return strings.Repeat("█", full) + strings.Repeat("░", cells-full)
}

// start draws nothing until the first frame is due, so that quick work does not flicker.
func (s *spinner) start() {
	if s.out == nil || s.label == "" || s.timer != nil {
		return
	}
	if s.command.began.IsZero() {
		s.command.began = time.Now()
	}
	var timer *time.Timer
	timer = time.AfterFunc(frameTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.timer != timer {
			return
		}
		s.drawFrame()
		timer.Reset(frameTime)
	})
	s.timer = timer
}

func (s *spinner) drawFrame() {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	s.frame++
	s.drawn = true
	label := fit(textutil.Brief(s.label, 200), width(s.out)-4)
	if s.command.active && !s.command.began.IsZero() {
		label = locale.Sprintf("running for %s", time.Since(s.command.began).Truncate(time.Second).String())
	}
	if s.typing != "" {
		label = fitTyping(s.typing, width(s.out)-4)
	}
	rows := s.eraseAbove()
	if !s.below {
		for _, line := range s.command.latest {
			rows += "\r" + outputRow(line, width(s.out)) + "\x1b[K\r\n"
			s.above++
		}
	}
	fmt.Fprintf(s.out, "%s\r%c %s\x1b[K", rows, frames[s.frame%len(frames)], label)
}

// eraseAbove returns the codes that take a command's latest lines away, so that they never enter the scrollback.
func (s *spinner) eraseAbove() string {
	codes := strings.Repeat("\r\x1b[K\x1b[A", s.above)
	s.above = 0
	return codes
}

func (s *spinner) stop() {
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	if s.drawn {
		s.drawn = false
		fmt.Fprint(s.out, s.eraseAbove()+"\r\x1b[K")
	}
	if s.below {
		s.below = false
		fmt.Fprint(s.out, restoreCursor)
	}
}

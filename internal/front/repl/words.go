package repl

import (
	"fmt"

	"agentchat/internal/base/textutil"
	"agentchat/internal/term"
	"agentchat/internal/trace"
)

// A voice is how the chat and its commands speak to the user.
type voice struct {
	screen *term.Screen
	events trace.Sink
}

func (c voice) translate(english string) string { return c.screen.Translate(english) }

// note tells the user, in their language, what a command did.
func (c voice) note(format string, args ...any) {
	c.events.Sayf(trace.Note, c.translate(format), args...)
}

// say prints a line of a command's output in the user's language.
func (c voice) say(format string, args ...any) { c.screen.Print(c.translate(format), args...) }

// counted is textutil.Count in the user's language. The catalogue has the plural, as in "%d messages".
func (c voice) counted(n int, noun string) string {
	english := "%d " + noun + "s"
	format := c.translate(english)
	if format == english {
		return textutil.Count(n, noun)
	}
	return fmt.Sprintf(format, n)
}

// list draws rows, or says why there are none.
func (c voice) list(rows [][]string, none string) {
	if len(rows) == 0 {
		c.screen.Print("%s", c.translate(none))
		return
	}
	c.screen.Table(rows)
}

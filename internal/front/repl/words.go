package repl

import (
	"fmt"

	"agentchat/internal/base/locale"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

// Translate returns english in the user's language, except with --json, whose texts scripts read.
func (s *Screen) Translate(english string) string {
	if s.json != nil {
		return english
	}
	return locale.T(english)
}

func (c *Chat) translate(english string) string { return c.Terminal.Screen.Translate(english) }

// note tells the user, in their language, what a command did.
func (c *Chat) note(format string, args ...any) {
	c.Events.Sayf(trace.Note, c.translate(format), args...)
}

// say prints a line of a command's output in the user's language.
func (c *Chat) say(format string, args ...any) { c.Terminal.Screen.Print(c.translate(format), args...) }

// counted is textutil.Count in the user's language. The catalogue has the plural, as in "%d messages".
func (c *Chat) counted(n int, noun string) string {
	english := "%d " + noun + "s"
	format := c.translate(english)
	if format == english {
		return textutil.Count(n, noun)
	}
	return fmt.Sprintf(format, n)
}

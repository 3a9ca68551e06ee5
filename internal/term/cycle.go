package term

import (
	"io"
	"slices"
	"strings"
)

// maxShownChoices is how many of a cycle's choices are listed above the prompt.
const maxShownChoices = 10

// A cycle replaces the word before the cursor with one choice after another, a step for each Tab.
// The library can only add to a word.
type cycle struct {
	word    string // as it stands now
	choices []string
	next    int
}

func (e *editor) startCycle(line string) {
	find := e.request.Load().find
	if find == nil {
		return
	}
	word, choices := find(line)
	e.found = cycle{word: word, choices: choices}
	if len(choices) < 2 {
		return
	}
	list := strings.Join(choices[:min(len(choices), maxShownChoices)], "\n") + "\n"
	if len(choices) > maxShownChoices {
		list += "…\n"
	}
	_, _ = io.WriteString(e.library.Stderr(), list)
}

func (c *cycle) advance(typed []rune, at int) (line []rune, cursor int, changed bool) {
	if !strings.HasSuffix(string(typed[:at]), c.word) {
		*c = cycle{}
		return nil, 0, false
	}
	start := at - len([]rune(c.word))
	c.word = c.choices[c.next]
	c.next = (c.next + 1) % len(c.choices)
	choice := []rune(c.word)
	return slices.Replace(typed, start, at, choice...), start + len(choice), true
}

package term

import (
	"strings"
	"sync"

	"github.com/chzyer/readline"
)

// shortPrompt stands in for one that does not fit, which is then shown on the line above.
const shortPrompt = ": "

// A promptLine keeps the library's prompt narrower than the width that the library knows. The library
// misdraws a prompt that wraps, and loops for ever if the prompt ends exactly at the edge.
type promptLine struct {
	library   *readline.Instance
	tellWidth func() // has the library read width

	mu     sync.Mutex
	prompt string
	width  int
}

// set gives the library a prompt and a width. It returns what has to be printed above the line, if anything.
func (p *promptLine) set(prompt string, width int) (above string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.prompt = prompt
	return p.apply(width)
}

// resize is set for the prompt that is showing.
func (p *promptLine) resize(width int) (above string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.apply(width)
}

func (p *promptLine) apply(width int) (above string) {
	var own readline.Runes // the library counts each part of a joined emoji
	if max(columns(p.prompt), own.WidthAll(own.ColorFilter([]rune(p.prompt)))) >= width {
		above = p.prompt + "\n"
		p.prompt = fit(shortPrompt, width-1)
	}
	p.library.SetPrompt("") // which suits both widths, should a key be drawn just now
	p.width = width
	p.tellWidth()
	p.library.SetPrompt(p.prompt)
	return above
}

// Echo shows a message as if it had been typed at the prompt.
func (s *Screen) Echo(message string) {
	s.echo(strings.ReplaceAll(message, "\n", string(newlineMark)))
}

package model

import "strings"

const (
	openThink  = "<think>"
	closeThink = "</think>"
)

// thinkTags separates a leading <think> block from the answer, however the text is cut into pieces.
// A tag later in the answer is text.
type thinkTags struct {
	think, answer func(string)
	state         int
	held          string // text that may be the start of a tag
}

const (
	atStart = iota
	thinking
	afterThinking
	answering
)

func (t *thinkTags) write(text string) {
	text = t.held + text
	t.held = ""
	if t.state == atStart {
		trimmed := strings.TrimLeft(text, " \t\r\n")
		if rest, opened := strings.CutPrefix(trimmed, openThink); opened {
			text = rest
			t.state = thinking
		} else if strings.HasPrefix(openThink, trimmed) {
			t.held = text
			return
		} else {
			t.state = answering
		}
	}
	if t.state == thinking {
		thought, rest, closed := strings.Cut(text, closeThink)
		if i := strings.LastIndexByte(text, '<'); !closed && i >= 0 && strings.HasPrefix(closeThink, text[i:]) {
			thought = text[:i]
			t.held = text[i:]
		}
		t.think(thought)
		if !closed {
			return
		}
		text = rest
		t.state = afterThinking
	}
	if t.state == afterThinking {
		text = strings.TrimLeft(text, " \t\r\n")
		if text == "" {
			return
		}
		t.state = answering
	}
	t.answer(text)
}

func (t *thinkTags) flush() {
	if t.state == thinking {
		t.think(t.held)
	} else if strings.TrimSpace(t.held) != "" {
		t.answer(t.held)
	}
}

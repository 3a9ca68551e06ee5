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
		text = t.readStart(text)
	}
	if t.state == thinking {
		text = t.readThought(text)
	}
	if t.state == afterThinking {
		text = strings.TrimLeft(text, " \t\r\n")
		if text != "" {
			t.state = answering
		}
	}
	if t.state == answering {
		t.answer(text)
	}
}

// readStart looks for the opening tag, and returns the text that is left.
func (t *thinkTags) readStart(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if rest, opened := strings.CutPrefix(trimmed, openThink); opened {
		t.state = thinking
		return rest
	}
	if strings.HasPrefix(openThink, trimmed) {
		t.held = text
		return ""
	}
	t.state = answering
	return text
}

// readThought passes on the reasoning, and returns what follows the closing tag.
func (t *thinkTags) readThought(text string) string {
	thought, rest, closed := strings.Cut(text, closeThink)
	if closed {
		t.think(thought)
		t.state = afterThinking
		return rest
	}
	tagStart := strings.LastIndexByte(text, '<')
	if tagStart >= 0 && strings.HasPrefix(closeThink, text[tagStart:]) {
		thought = text[:tagStart]
		t.held = text[tagStart:]
	}
	t.think(thought)
	return ""
}

func (t *thinkTags) flush() {
	if t.state == thinking {
		t.think(t.held)
		return
	}
	if strings.TrimSpace(t.held) != "" {
		t.answer(t.held)
	}
}

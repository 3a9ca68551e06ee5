package model

import (
	"slices"
	"strings"

	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
)

// marking is how much of a request gets cache marks.
type marking int

const (
	markNothing marking = iota
	markSystem          // which covers the tools too
	markChat            // the system prompt, and two marks that move with the chat
)

// marking knows which models cache only on request. Other endpoints may refuse a mark.
func (e *encoder) marking(w workarounds) marking {
	_, canMark := e.api.(wire.Marker)
	_, userDecides := e.conn.settings.Body["cache_control"]
	if !canMark || userDecides || w.has(noCacheControl) {
		return markNothing
	}
	if e.conn.settings.API == markedAPI {
		return markChat
	}
	name := strings.ToLower(e.conn.model())
	openRouter := e.conn.isProvider("openrouter")
	switch {
	case openRouter && strings.Contains(name, "claude"):
		return markChat
	case (openRouter || e.conn.isProvider("dashscope")) && strings.Contains(name, "qwen"):
		return markChat
	case openRouter && strings.Contains(name, "gemini"):
		return markSystem // only the last mark counts, so one that moved would pay for a new cache at every step
	}
	return markNothing
}

// markOffset returns where a mark can go in item, which is about to join the history, or 0.
func (e *encoder) markOffset(m *loop.Message, item []byte) int {
	marker, canMark := e.api.(wire.Marker)
	if !canMark || m.Role == loop.Assistant || e.marking(e.workarounds) != markChat {
		return 0
	}
	at := marker.MarkAt(item)
	if at == 0 {
		return 0
	}
	return len(e.cache.history) + at
}

// marked returns the history from start on, in parts, with a mark at its end and one where the last request ended.
// A provider looks back only 20 blocks from a mark, which one step of many calls can outgrow.
func (c *bodyCache) marked(start int) [][]byte {
	lastReply := 0
	for i, m := range slices.Backward(c.messages) {
		if m.Role == loop.Assistant {
			lastReply = i
			break
		}
	}
	var parts [][]byte
	for _, count := range []int{lastReply, len(c.messages)} {
		if count > 0 && c.marks[count-1] > start {
			at := c.marks[count-1]
			parts = append(parts, c.history[start:at], []byte(wire.CacheMark))
			start = at
		}
	}
	return append(parts, c.history[start:])
}

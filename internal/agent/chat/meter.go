package chat

import (
	"sync"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// A meter counts the tokens and calls of the whole chat, with what was undone. It is safe for concurrent use.
type meter struct {
	mu          sync.Mutex
	usage       trace.Usage
	unpriced    int // requests
	callCount   int
	callNumbers map[string]int // of the latest calls, by id
}

// count adds a request, and numbers the calls of its reply.
func (m *meter) count(usage trace.Usage, calls []loop.Call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.usage = m.usage.Plus(usage)
	if usage.Cost == nil && usage != (trace.Usage{}) {
		m.unpriced++
	}
	if len(calls) > 0 {
		m.callNumbers = map[string]int{}
	}
	for _, call := range calls {
		m.callCount++
		m.callNumbers[call.ID] = m.callCount
	}
}

// Usage returns the tokens of the whole chat.
func (m *meter) Usage() trace.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.usage
}

// Unpriced returns how many requests used tokens at an unknown cost.
func (m *meter) Unpriced() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unpriced
}

// CallNumber returns the place of a call of the latest reply among all the chat's calls, or 0 for any other id.
func (m *meter) CallNumber(id string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.callNumbers[id]
}

package main

import (
	"os"
	"runtime/debug"
	"sync"

	"agentchat/internal/trace"
)

// thrifty returns events, and halves the collector's slack at the first tool call.
// Start-up wants speed, but from then on a chat mostly waits for its model, and can afford to stay small.
func thrifty(events trace.Sink) trace.Sink {
	if os.Getenv("GOGC") != "" {
		return events
	}
	tighten := sync.OnceFunc(func() { debug.SetGCPercent(50) })
	return func(e trace.Event) {
		if e.Type == trace.ToolCall {
			tighten()
		}
		events(e)
	}
}

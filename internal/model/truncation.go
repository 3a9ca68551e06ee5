package model

import (
	"fmt"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// A truncationWatch notices an endpoint, such as Ollama, that silently reads only part of a long prompt.
type truncationWatch struct {
	warned   bool
	lastSent int // bytes
	lastRead int // tokens
}

func (w *truncationWatch) check(request loop.Request, usage trace.Usage, events trace.Sink) {
	read := max(usage.Input, usage.Cached)
	if w.warned || read <= 0 {
		return
	}
	sent := len(request.System)
	for _, tool := range request.Tools {
		sent += tool.Size()
	}
	for _, message := range request.Messages {
		sent += message.Size() - len(message.Extra) // endpoints do not count old reasoning
	}
	w.warned = w.looksCut(sent, read)
	w.lastSent = sent
	w.lastRead = read
	if w.warned {
		events(trace.Event{Type: trace.Warning,
			Text: fmt.Sprintf("the endpoint counted %d tokens in a request of %d KB, "+
				"so it probably truncated the prompt", read, sent/1000),
			Hint: "raise its context length (Ollama: OLLAMA_CONTEXT_LENGTH), and give it here as --context-window"})
	}
}

// looksCut needs less evidence when the count is the size of a window. Real text takes 3 to 5 bytes a token.
func (w *truncationWatch) looksCut(sent, read int) bool {
	const smallRequest = 8 << 10
	const smallWindow = 2000
	bytesPerToken := float64(sent) / float64(read)
	stuck := read == w.lastRead && sent > w.lastSent
	switch {
	case read >= smallWindow && (read%1024 == 0 || read%1024 == 1023): // some leave room for one token of the reply
		return stuck || bytesPerToken > 4.5
	case read >= smallWindow && read%1000 == 0:
		return stuck || bytesPerToken > 5.5
	}
	return sent > smallRequest && bytesPerToken > 8
}

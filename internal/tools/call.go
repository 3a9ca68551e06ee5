package tools

import (
	"context"
	"encoding/json"

	"agentchat/internal/ask"
	"agentchat/internal/trace"
)

// A Call is one use of a tool. Tools are shared between conversations, so all that belongs to one travels here.
type Call struct {
	ID     string
	Args   json.RawMessage // an object
	Author Author
	Caller *Caller // nil if there is nobody to tell or to ask
}

// An Author is who wrote a call.
type Author int

// The authors.
const (
	ByModel  Author = iota
	ByScript        // a flow: judged like a model's call, but its result is never held back
	ByUser          // typed: it needs no approval, and its result is not for the model
)

// A Caller is the conversation that a call is made for. Its address tells it from other conversations.
type Caller struct {
	Events trace.Sink
	Ask    ask.Func // nil if there is no user
	// Sample lets a server use the conversation's model. It is nil if there is none.
	Sample func(context.Context, *Server, Sampling) (text, model string, err error)
	// Transcript returns the conversation so far, in plain text.
	Transcript func() string
}

// Sampling is a server's request to use the user's model.
type Sampling struct {
	System    string
	Messages  []PromptMessage
	MaxTokens int
}

// A PromptMessage is one message of a server's prompt, or of its sampling request.
type PromptMessage struct {
	Role    string
	Content Result
}

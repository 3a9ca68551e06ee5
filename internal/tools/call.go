package tools

import (
	"context"
	"encoding/json"

	"agentchat/internal/base/ask"
	"agentchat/internal/trace"
)

// A Call is one use of a tool. Tools are shared between conversations, so all that belongs to one travels here.
type Call struct {
	ID     string
	Args   json.RawMessage // an object
	Author Author
	Caller *Caller // nil if there is nobody to tell or to ask

	// The host sets these, and the model cannot.
	Safeguard   Safeguard    // nil unless the call could be made one that can be taken back
	Confinement *Confinement // nil unless the call is a command that must run in the sandbox
}

// A Safeguard makes a call one that can be taken back exactly.
type Safeguard interface {
	// Engage saves all that the call may change and, if it is a command, has it confined to that.
	// It fails with the reason if the call cannot be made so.
	Engage(context.Context) error
	// Confines reports whether Engage puts the call in the sandbox, where it reaches no secret and nothing outside.
	Confines() bool
}

// A Confinement keeps a command to the part of the working folder that can be taken back. Its paths are absolute,
// inside that folder, and have no link before their last element.
type Confinement struct {
	ReadOnly []string `json:"readOnly,omitempty"` // may be read, but not changed, moved or removed
	Hidden   []string `json:"hidden,omitempty"`   // may not be read either
}

// An Author is who wrote a call.
type Author int

// The authors.
const (
	ByModel  Author = iota
	ByScript        // a flow: judged like a model's call, but its result is never held back
	ByUser          // typed: it needs no approval, and its result is not for the model
	ByTest          // a test case: like a typed call, but it is reported as a step
)

// IsUser reports whether the user wrote the call, word for word.
func (a Author) IsUser() bool { return a == ByUser || a == ByTest }

// A Caller is the conversation that a call is made for. Its address tells it from other conversations.
type Caller struct {
	Events trace.Sink
	Ask    ask.Func // nil if there is no user
	// Form answers a server's form as a whole. If it is nil, the form is put to Ask, field by field.
	Form func(context.Context, Form) FormReply
	// ManyQuestions lets several questions be open at once. A terminal has room for only one.
	ManyQuestions bool
	// Private says that other Callers may be other people, who must not get a late question of a call it gave up.
	Private bool
	// Anonymous, if set, reports whether a call may be any of several programs', so that no consent outlasts it.
	Anonymous func(context.Context) bool
	// Progress, if set, gets a server's reports in place of Events, with the context of their call. It must not wait.
	Progress func(context.Context, trace.Event)
	// Finished, if set, gets each call's result as it was before any of it was held back or masked.
	Finished func(callID string, whole Result)
	// BadResult, if set, has each server's result checked against the protocol and its tool's outputSchema.
	// It gets a sentence for each fault.
	BadResult func(problem string)
	// KeepRaw gives each server's result its Raw form.
	KeepRaw bool
	// Sample lets a server use the conversation's model. It is nil if there is none.
	Sample func(context.Context, *Server, Sampling) (text, model string, err error)
	// Client says which other host a call comes from. It is nil in our own conversations.
	Client func(context.Context) Client
	// Transcript returns the conversation so far, in plain text.
	Transcript func() string
}

// A Client is another host that makes calls through us.
type Client struct {
	Name  string // what it calls itself
	Token string // the bearer token that it has shown, if any
}

// A Form is a server's question to the user: fields to fill in, or a page to visit.
type Form struct {
	Server  string
	Message string
	Schema  json.RawMessage // of the fields; nil for a page
	URL     string          // of the page
}

// A FormReply is what the user did with a Form.
type FormReply struct {
	Action FormAction
	Fields json.RawMessage // an object, if fields were accepted
}

// A FormAction is named as in the protocol.
type FormAction string

// The actions.
const (
	Accept  FormAction = "accept"
	Decline FormAction = "decline"
	Cancel  FormAction = "cancel"
)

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

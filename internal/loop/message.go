package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Role says who wrote a Message.
type Role string

// The roles. The system prompt is not a message: see Prefix.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// A Message is one entry of a conversation, in typed parts. It becomes a provider's string only in package model.
// It is not changed once added, so its address can key a cache. Its JSON form is part of the format of saved chats.
type Message struct {
	Role        Role          `json:"role"`
	Text        string        `json:"text,omitempty"`
	Images      []tools.Image `json:"images,omitempty"`
	Attachments []Attachment  `json:"attachments,omitempty"`
	// Turn numbers the messages that open a turn, from 1. One that is taken back keeps its number.
	Turn int `json:"turn,omitempty"`
	// Steering marks what the user wrote during a turn. It belongs to that turn, and starts none.
	Steering bool `json:"steering,omitempty"`
	// Briefings follow the rest. A chat saves them as records of their own.
	Briefings []Briefing `json:"-"`

	// The parts of an assistant's message.
	Ending Ending      `json:"ending,omitempty"` // unless it is Complete, Text is what had come
	Calls  []Call      `json:"calls,omitempty"`
	Usage  trace.Usage `json:"usage,omitzero"`
	// Extra holds fields, such as reasoning, that the endpoint called Source wants back and others refuse.
	Extra  json.RawMessage `json:"extra,omitempty"`
	Source string          `json:"source,omitempty"`

	// The parts of a tool's message.
	CallID string        `json:"callId,omitempty"`
	Result *tools.Result `json:"result,omitempty"`
}

// The kinds of attachment, besides a server's resource.
const (
	File    = "file"
	Folder  = "folder"
	Command = "command"
	Skill   = "skill"
	// Instructions are a subfolder's, or any that a summary has taken along.
	Instructions = "instructions"
	// A Store is all that a server holds, which the host shows a small model.
	Store = "store"
	// A Notice is a Briefing, as the model is sent it.
	Notice = "notice"
)

// An Attachment is a copy of something that the user added to a message.
type Attachment struct {
	Kind    string       `json:"kind,omitempty"` // "" for a resource
	URI     string       `json:"uri"`            // or the path, the command line or the skill's name
	Content tools.Result `json:"content"`
	// LookedWith is the tool that the host got it with, for a small model. It is "" if the user attached it.
	LookedWith string `json:"lookedWith,omitempty"`
}

// Instruct returns the attachment that gives standing instructions.
func Instruct(standing tools.Standing) Attachment {
	content := tools.Result{Standing: []tools.Standing{standing}}
	return Attachment{Kind: Instructions, URI: standing.Name, Content: content}
}

// Wrap puts text, which stands for a's content, in tags that say what a is.
func (a Attachment) Wrap(text string) string {
	label := "path"
	switch a.Kind {
	case "":
		label = "uri"
	case Command:
		label = "line"
	case Notice:
		label = "from"
	case Skill, Instructions, Store:
		label = "name"
	}
	return fmt.Sprintf("<%s %s=%q>\n%s\n</%[1]s>", cmp.Or(a.Kind, "resource"), label, a.URI, text)
}

// A Call is the model's request to run a tool.
type Call struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"` // always an object
	// Via, if set, is the tool through which the model made the call.
	Via string `json:"via,omitempty"`
	// Problem, if set, is why the call must not run.
	Problem string          `json:"problem,omitempty"`
	Extra   json.RawMessage `json:"extra,omitempty"`
}

// Answer returns the message that gives the model the result of c.
func (c Call) Answer(result tools.Result) *Message {
	return &Message{Role: Tool, CallID: c.ID, Result: &result}
}

// Contents returns the parts of m that came from a tool or a resource.
func (m *Message) Contents() (contents []tools.Result) {
	if m.Result != nil {
		contents = append(contents, *m.Result)
	}
	for _, attachment := range m.Attachments {
		contents = append(contents, attachment.Content)
	}
	return contents
}

// AllImages returns the images of every part of m.
func (m *Message) AllImages() []tools.Image {
	images := slices.Clone(m.Images)
	if m.Result != nil { // not through Contents, which copies: this is asked at each step
		images = append(images, m.Result.Images...)
	}
	for _, attachment := range m.Attachments {
		images = append(images, attachment.Content.Images...)
	}
	return images
}

// Size is about how many bytes m adds to a request.
func (m *Message) Size() int {
	const framing = 40
	size := framing + len(m.Text) + len(m.Extra)
	if m.Result != nil {
		size += m.Result.Size()
	}
	for _, attachment := range m.Attachments {
		size += framing + len(attachment.URI) + attachment.Content.Size()
	}
	for _, briefing := range m.Briefings {
		size += framing + len(briefing.Text)
	}
	for _, call := range m.Calls {
		size += 2*framing + len(call.Name) + len(call.Args)
	}
	return size
}

// Package chat keeps a conversation: whole on disk, and cut to the context window for the model.
package chat

import (
	"context"
	"encoding/json"
	"time"

	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

// Options are what a Chat needs from its surroundings.
type Options struct {
	Dir    string // where chats are saved
	NoSave bool
	Typed  bool   // its messages are typed in a terminal
	Folder string // the working folder, by which --continue finds a chat
	Events trace.Sink
	Redact func(string) string // keeps secrets off the disk
	// Setup, if set, returns what the chat runs with, to be saved in place of before; or nil to keep that.
	Setup func(before json.RawMessage) json.RawMessage
	// Summarise returns the model's summary of a transcript.
	Summarise func(ctx context.Context, transcript string) (string, error)
}

// A Chat is a loop.History. It turns each change into a record, which it saves and applies to its parts.
// Apart from Note, AddUsage and the meter's methods, it is used by one goroutine at a time.
type Chat struct {
	*file // the log
	view
	fitter
	meter

	notes   []json.RawMessage
	servers map[string]json.RawMessage // by tool
	unsaved []*loop.Message            // all there have been, if there is no file
	began   time.Time
}

// New starts a chat. Its file appears with its first message.
func New(options Options) *Chat {
	c := &Chat{file: newFile(options), began: time.Now()}
	c.fitter = fitter{view: &c.view, save: c.write, events: options.Events, askSummary: options.Summarise}
	return c
}

// Add appends a message and saves it at once.
func (c *Chat) Add(m *loop.Message) {
	if m.Role == loop.User {
		c.cannotSummarise = false
	}
	if m.Role == loop.Assistant {
		c.window.calibrate(m.Usage.Input)
	}
	c.commit(record{Type: typeMessage, Message: m})
	if m.Role == loop.User {
		c.markTyped()
		c.SaveSetup()
	}
}

// AddUsage counts a request that adds no message to the chat.
func (c *Chat) AddUsage(usage trace.Usage) {
	c.count(usage, nil)
	c.write(record{Type: typeUsage, Usage: usage})
}

// Notes returns what Note had saved when the chat was resumed.
func (c *Chat) Notes() []json.RawMessage { return c.notes }

// Undo takes back the last turn, and reports whether there was one.
func (c *Chat) Undo() bool { return c.undo(0) }

// Reopen takes back what followed the user's last message, and reports whether there is one.
func (c *Chat) Reopen() bool { return c.undo(1) }

// Restore takes back a Reopen and all that followed it.
func (c *Chat) Restore() { c.commit(record{Type: typeRestore}) }

func (c *Chat) undo(keep int) bool {
	turns := c.turns()
	if len(turns) == 0 {
		return false
	}
	c.cannotSummarise = false
	c.commit(record{Type: typeUndo, At: turns[len(turns)-1] + keep})
	return true
}

// commit and try are the only ways in which the view changes, so that replaying the file gives the same view.
func (c *Chat) commit(r record) {
	c.keepTrial()
	c.apply(r)
	c.write(r)
}

func (c *Chat) apply(r record) {
	switch r.Type {
	case typeMessage:
		if r.Message != nil {
			c.addMessage(r.Message)
		}
	case typeGuard:
		c.notes = append(c.notes, r.Note)
	case typeServer:
		if c.servers == nil {
			c.servers = map[string]json.RawMessage{}
		}
		c.servers[r.Text] = r.Note
	case typeUsage:
		c.count(r.Usage, nil)
	default:
		c.edit(r)
	}
}

func (c *Chat) addMessage(m *loop.Message) {
	for _, added := range c.append(m) {
		c.count(added.Usage, added.Calls)
		if c.options.NoSave {
			c.unsaved = append(c.unsaved, added)
		}
	}
}

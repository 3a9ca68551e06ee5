// Package chat keeps a conversation: whole on disk, and cut to the context window for the model.
package chat

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"agentchat/internal/loop"
	"agentchat/internal/tools"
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
	// Summarise returns the model's summary of a transcript.
	Summarise func(ctx context.Context, transcript string) (string, error)
}

// A Chat is a loop.History. Apart from Note, AddUsage and CallNumber, it is used by one goroutine at a time.
type Chat struct {
	options         Options
	file            *file
	window          window
	vision          bool
	cannotSummarise bool // a summary has failed in this turn

	view       []*loop.Message // what the model is shown
	summaryLen int             // how many of those are a summary that stands in for earlier turns
	size       int             // of the view, in bytes
	notes      []json.RawMessage
	servers    map[string]json.RawMessage // by tool
	beforeUndo snapshot
	trial      *trial          // nil unless a request is being fitted
	unsaved    []*loop.Message // all there have been, if there is no file
	began      time.Time

	mu          sync.Mutex // guards what follows
	usage       trace.Usage
	unpriced    int // requests
	callCount   int
	callNumbers map[string]int // of the latest calls, by id
}

// A snapshot is the view at one moment.
type snapshot struct {
	view       []*loop.Message
	summaryLen int
}

// New starts a chat. Its file appears with its first message.
func New(options Options) *Chat {
	return &Chat{options: options, file: newFile(options), began: time.Now()}
}

// ID names the chat for --resume. It is "" while the chat has no file.
func (c *Chat) ID() string {
	c.file.mu.Lock()
	defer c.file.mu.Unlock()
	if c.file.log == nil {
		return ""
	}
	return c.file.id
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
	}
}

// Messages returns what the model is shown. The caller must not change it.
func (c *Chat) Messages() []*loop.Message { return c.view }

// Usage returns the tokens of the whole chat.
func (c *Chat) Usage() trace.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

// AddUsage counts a request that adds no message to the chat.
func (c *Chat) AddUsage(usage trace.Usage) {
	c.count(usage)
	c.file.write(record{Type: typeUsage, Usage: usage})
}

func (c *Chat) count(usage trace.Usage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.usage = c.usage.Plus(usage)
	if usage.Cost == nil && usage != (trace.Usage{}) {
		c.unpriced++
	}
}

// Note saves something of the guard's with the chat.
func (c *Chat) Note(note json.RawMessage) { c.file.write(record{Type: typeGuard, Note: note}) }

// Notes returns what Note had saved when the chat was resumed.
func (c *Chat) Notes() []json.RawMessage { return c.notes }

// Undo takes back the last turn, and reports whether there was one.
func (c *Chat) Undo() bool { return c.rewind(0) }

// Rewind takes back what followed the user's last message, and reports whether there is one.
func (c *Chat) Rewind() bool { return c.rewind(1) }

// Restore takes back a Rewind and all that followed it.
func (c *Chat) Restore() { c.commit(record{Type: typeRestore}) }

func (c *Chat) rewind(keep int) bool {
	turns := c.turns()
	if len(turns) == 0 {
		return false
	}
	c.cannotSummarise = false
	c.commit(record{Type: typeUndo, At: turns[len(turns)-1] + keep})
	return true
}

// turns returns where each turn of the view starts.
func (c *Chat) turns() (starts []int) {
	for i := c.summaryLen; i < len(c.view); i++ {
		if c.view[i].Role == loop.User && !c.view[i].Steering {
			starts = append(starts, i)
		}
	}
	return starts
}

// Close releases the chat for other processes.
func (c *Chat) Close() { c.file.close() }

// commit and try are the only ways in which the view changes, so that replaying the file gives the same view.
func (c *Chat) commit(r record) {
	c.keepTrial()
	c.apply(r)
	c.file.write(r)
}

func (c *Chat) apply(r record) {
	at := min(max(r.At, 0), len(c.view))
	switch r.Type {
	case typeMessage:
		if r.Message != nil {
			c.append(r.Message)
		}
		return
	case typeGuard:
		c.notes = append(c.notes, r.Note)
		return
	case typeServer:
		if c.servers == nil {
			c.servers = map[string]json.RawMessage{}
		}
		c.servers[r.Text] = r.Note
		return
	case typeUsage:
		c.count(r.Usage)
		return
	case typeRestore:
		if c.beforeUndo.view == nil { // the line of its undo was lost
			return
		}
		c.view = c.beforeUndo.view
		c.summaryLen = c.beforeUndo.summaryLen
	case typeNoImages:
		c.view = slices.Clone(c.view)
		for i, m := range c.view[:at] {
			c.view[i] = withoutImages(m)
		}
	case typeUndo:
		c.beforeUndo = snapshot{c.view, c.summaryLen}
		c.view = slices.Clone(c.view[:at])
	case typeClip:
		c.view = slices.Clone(c.view)
		for i, m := range c.view[:at] {
			c.view[i] = clipped(m, r.Keep)
		}
	case typeSummary:
		// The reply keeps the roles alternating, which some chat templates insist on.
		summary := []*loop.Message{{Role: loop.User, Text: r.Text}, {Role: loop.Assistant, Text: "Understood."}}
		c.view = append(summary, c.view[at:]...)
		c.summaryLen = len(summary)
	}
	c.size = sizeOf(c.view)
}

// append keeps the view valid even if lines of the file were lost: every call has one result, and every result a call.
func (c *Chat) append(m *loop.Message) {
	open := c.openCalls()
	answersOne := slices.ContainsFunc(open, func(call loop.Call) bool { return call.ID == m.CallID })
	if m.Role == loop.Tool && (!answersOne || m.Result == nil) {
		return
	}
	if m.Role != loop.Tool {
		for _, call := range open {
			c.append(unknownOutcome(call))
		}
	}
	c.view = append(c.view, m)
	c.size += m.Size()
	c.count(m.Usage)
	c.remember(m)
}

// openCalls returns the calls of the last reply that have no result.
func (c *Chat) openCalls() []loop.Call {
	var answered []string
	for _, m := range slices.Backward(c.view) {
		if m.Role != loop.Tool {
			isAnswered := func(call loop.Call) bool { return slices.Contains(answered, call.ID) }
			return slices.DeleteFunc(slices.Clone(m.Calls), isAnswered)
		}
		answered = append(answered, m.CallID)
	}
	return nil
}

func unknownOutcome(call loop.Call) *loop.Message {
	const text = "agentchat was interrupted during this call, so its outcome is unknown. " +
		"It was not run again; check before you repeat it."
	return call.Answer(tools.Failf(text))
}

func sizeOf(messages []*loop.Message) (size int) {
	for _, m := range messages {
		size += m.Size()
	}
	return size
}

package chat

import (
	"time"

	"agentchat/internal/loop"
)

// This file is about the whole chat, with what was undone, shortened or summarised.

// remember numbers the calls of m, and keeps m if no file will.
func (c *Chat) remember(m *loop.Message) {
	if c.options.NoSave {
		c.unsaved = append(c.unsaved, m)
	}
	if len(m.Calls) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.callNumbers = map[string]int{}
	for _, call := range m.Calls {
		c.callCount++
		c.callNumbers[call.ID] = c.callCount
	}
}

// CallNumber returns the place of a call of the latest reply among all the chat's calls, or 0 for any other id.
func (c *Chat) CallNumber(id string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.callNumbers[id]
}

// Unpriced returns how many requests used tokens at an unknown cost.
func (c *Chat) Unpriced() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unpriced
}

// AllMessages returns every message as it was written.
func (c *Chat) AllMessages() (messages []*loop.Message, _ error) {
	if c.options.NoSave {
		return c.unsaved, nil
	}
	if c.ID() == "" {
		return c.view, nil
	}
	for r, err := range records(pathOf(c.options.Dir, c.ID())) {
		if err != nil {
			return nil, err
		}
		if r.Message != nil {
			messages = append(messages, r.Message)
		}
	}
	return messages, nil
}

// Export returns what Read does, even for a chat that is not saved.
func (c *Chat) Export(unhold Unhold) (Saved, error) {
	if c.ID() != "" {
		return Read(c.options.Dir, c.ID(), unhold)
	}
	saved := Saved{Version: exportVersion, ID: c.file.id, Folder: c.options.Folder, Created: c.began}
	saved.Updated = time.Now()
	folder, err := c.Folder()
	if err != nil {
		return saved, err
	}
	wholeOf := unhold(folder, nil)
	messages, err := c.AllMessages()
	for _, m := range messages {
		saved.add(m, wholeOf)
	}
	return saved, err
}

// Steering returns the messages with which the user steered the last turn.
func (c *Chat) Steering() (messages []*loop.Message) {
	turns := c.turns()
	if len(turns) == 0 {
		return nil
	}
	for _, m := range c.view[turns[len(turns)-1]:] {
		if m.Steering {
			messages = append(messages, m)
		}
	}
	return messages
}

// OnlySummary reports whether a summary stands in for every message.
func (c *Chat) OnlySummary() bool { return c.summaryLen > 0 && len(c.view) == c.summaryLen }

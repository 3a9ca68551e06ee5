package chat

import (
	"time"

	"agentchat/internal/loop"
)

// This file is about the whole chat, with what was undone, shortened or summarised.

// AllMessages returns every message as it was written.
func (c *Chat) AllMessages() (messages []*loop.Message, _ error) {
	if c.options.NoSave {
		return c.unsaved, nil
	}
	if c.ID() == "" {
		return c.Messages(), nil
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
	saved := Saved{Version: exportVersion, ID: c.id, Folder: c.options.Folder, Created: c.began}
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

package agent

import (
	"context"
	"encoding/json"
	"slices"

	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/chat"
	"agentchat/internal/guard"
	"agentchat/internal/tools"
)

// Unhold is a chat.Unhold. What the chat masked stays masked, since an export is made to be passed on.
func (e *Env) Unhold(folder string, notes []json.RawMessage) func(tools.Result) tools.Result {
	return e.heldIn(folder, guard.MaskAsIn(notes))
}

func (e *Env) heldIn(folder string, mask func(string) string) func(tools.Result) tools.Result {
	return func(shown tools.Result) tools.Result {
		return budget.Whole(shown, folder, mask).Rewrite(e.Secrets.Text)
	}
}

// unhold is Unhold for the present chat, which has no notes if it is not saved.
func (c *Conversation) unhold(folder string, notes []json.RawMessage) func(tools.Result) tools.Result {
	if c.chat.ID() != "" {
		return c.host.env.Unhold(folder, notes)
	}
	mask := func(text string) string { return c.guard.Mask(context.Background(), &tools.Server{}, text) }
	return c.host.env.heldIn(folder, mask)
}

// Name returns the name that the user gave the chat, or "".
func (c *Conversation) Name() string { return c.chat.Name() }

// SetName names the chat, for --resume and /resume.
func (c *Conversation) SetName(name string) error { return c.chat.SetName(name) }

// OtherChats returns the saved chats but this one: this folder's first, and then the latest first.
func (c *Conversation) OtherChats() ([]chat.Saved, error) {
	all, err := chat.List(c.host.env.Paths.Chats())
	var here, elsewhere []chat.Saved
	for _, saved := range all {
		switch {
		case saved.ID == c.chat.ID():
		case saved.Folder == c.host.env.Folder.Dir:
			here = append(here, saved)
		default:
			elsewhere = append(elsewhere, saved)
		}
	}
	return slices.Concat(here, elsewhere), err
}

// Resume goes on with the saved chat that has this name or id, with the same model and servers.
// If that fails, the present chat stays.
func (c *Conversation) Resume(name string) error {
	id, err := chat.Find(c.host.env.Paths.Chats(), name)
	if err != nil || id == c.chat.ID() {
		return err
	}
	next, err := chat.Resume(c.chatOptions(), id)
	if err != nil {
		return err
	}
	c.chat.Close()
	c.guard.Begin(next.Notes(), next.Note)
	c.useChat(next)
	return nil
}

package repl

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/term"
)

// maxListedChats is how many chats /resume offers.
const maxListedChats = 15

// chatCommands choose a chat, and change its turns.
type chatCommands struct {
	voice
	Terminal     *term.Terminal
	Conversation *agent.Conversation
	open         func(name string) error
}

func (c chatCommands) name(_ context.Context, name string) error {
	if name != "" {
		if err := c.Conversation.History.SetName(unquoted(name)); err != nil {
			return err
		}
	}
	if c.Conversation.History.Name() == "" {
		c.note("this chat has no name; /name NAME gives it one")
		return nil
	}
	c.note("this chat is called %s", c.Conversation.History.Name())
	return nil
}

// unquoted takes off the quotes that a shell would need around a name with spaces.
func unquoted(name string) string {
	words, err := textutil.SplitWords(name)
	if err == nil && len(words) == 1 {
		return words[0]
	}
	return name
}

func (c chatCommands) resume(ctx context.Context, name string) (err error) {
	if name == "" {
		name, err = c.pickChat(ctx)
	}
	if err != nil || name == "" {
		return err
	}
	if err := c.open(unquoted(name)); err != nil {
		return err
	}
	if c.Terminal.Interactive() {
		c.recap(c.Conversation)
		return nil
	}
	status := c.Conversation.Status()
	count := c.counted(status.Messages, "message")
	c.note("resumed after %s; the last: %s", count, textutil.Brief(status.LastText, 200))
	return nil
}

// pickChat lists the chats, and returns the name or id of the one that the user picks, or "".
func (c chatCommands) pickChat(ctx context.Context) (string, error) {
	chats, err := c.Conversation.History.Others()
	if err != nil {
		return "", err
	}
	chats = chats[:min(len(chats), maxListedChats)]
	user := c.Terminal.Asker()
	var rows [][]string
	for i, saved := range chats {
		key := strconv.Itoa(i + 1)
		if user == nil {
			key = saved.ID
		}
		rows = append(rows, []string{key, saved.Updated.Format("01-02 15:04"), cmp.Or(saved.Name, saved.Title)})
	}
	c.list(rows, "there are no other chats")
	if len(chats) == 0 || user == nil {
		return "", nil
	}
	answer, err := user(ctx, ask.Question{Prompt: "Number or name (Enter to stay):"})
	if err != nil {
		return "", err
	}
	answer = strings.TrimSpace(answer)
	number, err := strconv.Atoi(answer)
	if err != nil {
		return answer, nil //nolint:nilerr // it is a name
	}
	if number < 1 || number > len(chats) {
		return "", fault.WithHint(errors.New("the list has no number "+answer), "/resume shows it again")
	}
	return chats[number-1].ID, nil
}

func (c chatCommands) retry(ctx context.Context, _ string) error { return c.Conversation.Retry(ctx) }

func (c chatCommands) compact(ctx context.Context, instruction string) error {
	return c.Conversation.Compact(ctx, instruction)
}

func (c chatCommands) newChat(context.Context, string) error {
	c.Conversation.NewChat()
	c.note("started a new conversation")
	return nil
}

func (c chatCommands) edit(ctx context.Context, draft string) error {
	message, err := c.Terminal.Compose(draft)
	if err != nil {
		return err
	}
	c.screen.Print("%s", message)
	return c.Conversation.Send(ctx, agent.Input{Text: message, Typed: message, FromTerminal: true})
}

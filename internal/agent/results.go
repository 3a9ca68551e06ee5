package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/agent/budget"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A ShownCall is one of the model's calls, whole.
type ShownCall struct {
	Number, Total int
	Tool          string
	Args          json.RawMessage
	Result        tools.Result
}

// Unfold lays out the JSON of a ShownCall as an approval would, or returns nil if it reads well as it is.
func Unfold(raw []byte) []ask.Line { return guard.Unfold(raw) }

// numbering gives the event of each call that the model makes the number that Show takes.
func (c *Conversation) numbering(events trace.Sink) trace.Sink {
	return func(e trace.Event) {
		if e.Type == trace.ToolCall {
			e.Number = c.chat.CallNumber(e.ID)
		}
		events(e)
	}
}

// Show returns the chat's call of that number, counted from 1, or the latest for 0.
func (c *Conversation) Show(number int) (ShownCall, error) {
	calls, err := c.calls()
	switch {
	case err != nil:
		return ShownCall{}, err
	case len(calls) == 0:
		return ShownCall{}, errors.New("the model has called no tool in this chat")
	case number < 0 || number > len(calls):
		err := fmt.Errorf("there is no call %d: this chat has %s", number, textutil.Count(len(calls), "call"))
		return ShownCall{}, fault.WithHint(err, "/show alone shows the latest")
	case number == 0:
		number = len(calls)
	}
	folder, err := c.chat.Folder()
	if err != nil {
		return ShownCall{}, err
	}
	hide := c.host.env.Secrets.Text
	unmasked := func(text string) string { return text } // masks keep values from the model, not from the user
	call := calls[number-1]
	call.Total = len(calls)
	call.Args = json.RawMessage(hide(string(call.Args)))
	call.Result = budget.Whole(call.Result, folder, unmasked).Rewrite(hide)
	return call, nil
}

func (c *Conversation) calls() (calls []ShownCall, _ error) {
	messages, err := c.chat.AllMessages()
	places := map[string]int{} // some endpoints use the same ids in every reply, so the latest counts
	for _, m := range messages {
		for _, call := range m.Calls {
			places[call.ID] = len(calls)
			calls = append(calls, ShownCall{Number: len(calls) + 1, Tool: call.Name, Args: call.Args})
		}
		place, found := places[m.CallID]
		if found && m.Result != nil {
			calls[place].Result = *m.Result
		}
	}
	return calls, err
}

// LastAnswer returns the latest text that the model wrote, and that was not taken back.
func (c *Conversation) LastAnswer() (string, error) {
	messages := c.chat.Messages()
	if c.chat.OnlySummary() {
		var err error
		messages, err = c.chat.AllMessages()
		if err != nil {
			return "", err
		}
	}
	for _, m := range slices.Backward(messages) {
		if m.Role == loop.Assistant && strings.TrimSpace(m.Text) != "" {
			return c.host.env.Secrets.Text(m.Text), nil
		}
	}
	return "", errors.New("there is no answer yet")
}

// Export writes the whole chat as Markdown or, if path ends in .json, as JSON. It asks before it replaces a file.
func (c *Conversation) Export(ctx context.Context, path string) error {
	saved, err := c.chat.Export(c.unhold)
	if err != nil {
		return err
	}
	if len(saved.Messages) == 0 {
		return errors.New("there is nothing to export")
	}
	for _, loss := range saved.Losses {
		c.caller.Events.Report(trace.Warning, loss)
	}
	text := saved.Markdown()
	if strings.EqualFold(filepath.Ext(path), ".json") {
		text = rawjson.Indent(rawjson.Encode(saved)) + "\n"
	}
	return c.writeFile(ctx, path, textutil.Safe(c.host.env.Secrets.Text(text)))
}

// writeFile writes a file that the user named in a command. It asks before it replaces one.
func (c *Conversation) writeFile(ctx context.Context, path, text string) error {
	path = store.ExpandHome(path)
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fault.WithHint(fmt.Errorf("%s is not an ordinary file", path), "choose another name")
	}
	_, err = os.Lstat(path)
	if err == nil && !c.caller.Ask.Confirm(ctx, locale.Sprintf("%s exists.", path), "Replace it?") {
		err := fmt.Errorf("%s exists, and was left as it is", path)
		return fault.WithHint(err, "choose another name, or remove the file")
	}
	if err := store.Write(path, []byte(text)); err != nil {
		return fault.WithHint(fmt.Errorf("cannot write %s: %w", path, err), "choose another path")
	}
	return nil
}

// Usage returns what the chat has used, and how many of its requests are missing from the cost.
func (c *Conversation) Usage() (usage trace.Usage, unpriced int) {
	return c.chat.Usage(), c.chat.Unpriced()
}

// priced adds a request's cost at the price of the model in use, unless the endpoint has reported it.
func (c *Conversation) priced(usage trace.Usage) trace.Usage {
	price := c.settings.Model.Price
	if price != nil && usage.Cost == nil && usage != (trace.Usage{}) {
		usage.Cost = new(price.Of(usage.Input, usage.Cached, usage.Output))
	}
	return usage
}

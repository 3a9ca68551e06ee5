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
	"agentchat/internal/agent/chat"
	"agentchat/internal/base/ask"
	"agentchat/internal/base/diff"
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

// A History is the present chat as the user looks back on it, and the chats that are saved beside it.
type History struct{ *scope }

// unhold is Unhold for the present chat, which has no notes if it is not saved.
func (h *History) unhold(folder string, notes []json.RawMessage) func(tools.Result) tools.Result {
	if h.chat.ID() != "" {
		return h.host.env.Unhold(folder, notes)
	}
	mask := func(text string) string { return h.guard.Mask(context.Background(), &tools.Server{}, text) }
	return h.host.env.heldIn(folder, mask)
}

// Name returns the name that the user gave the chat, or "".
func (h *History) Name() string { return h.chat.Name() }

// SetName names the chat, for --resume and /resume.
func (h *History) SetName(name string) error { return h.chat.SetName(name) }

// Others returns the saved chats but this one: this folder's first, and then the latest first.
func (h *History) Others() ([]chat.Saved, error) {
	all, err := chat.List(h.host.env.Paths.Chats())
	var here, elsewhere []chat.Saved
	for _, saved := range all {
		switch {
		case saved.ID == h.chat.ID():
		case saved.Folder == h.host.env.Folder.Dir:
			here = append(here, saved)
		default:
			elsewhere = append(elsewhere, saved)
		}
	}
	return slices.Concat(here, elsewhere), err
}

// A ShownCall is one of the model's calls, whole.
type ShownCall struct {
	Number, Total int
	Tool          string
	Args          json.RawMessage
	Result        tools.Result
	Diff          []ask.Line // what it did to a file
}

// Show returns the chat's call of that number, counted from 1, or the latest for 0.
func (h *History) Show(number int) (ShownCall, error) {
	calls, err := h.calls()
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
	folder, err := h.chat.Folder()
	if err != nil {
		return ShownCall{}, err
	}
	unmasked := func(text string) string { return text } // masks keep values from the model, not from the user
	call := calls[number-1]
	call.Total = len(calls)
	call.Diff = diff.Patch(call.Result.Diff).Lines()
	call.Result = h.host.env.heldIn(folder, unmasked)(call.Result)
	return call, nil
}

func (h *History) calls() (calls []ShownCall, _ error) {
	messages, err := h.chat.AllMessages()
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
func (h *History) LastAnswer() (string, error) {
	messages := h.chat.Messages()
	if h.chat.OnlySummary() {
		var err error
		messages, err = h.chat.AllMessages()
		if err != nil {
			return "", err
		}
	}
	for _, m := range slices.Backward(messages) {
		if m.Role == loop.Assistant && strings.TrimSpace(m.Text) != "" {
			return m.Text, nil
		}
	}
	return "", errors.New("there is no answer yet")
}

// Export writes the whole chat as Markdown or, if path ends in .json, as JSON. It asks before it replaces a file.
func (h *History) Export(ctx context.Context, path string) error {
	saved, err := h.chat.Export(h.unhold)
	if err != nil {
		return err
	}
	if len(saved.Messages) == 0 {
		return errors.New("there is nothing to export")
	}
	for _, loss := range saved.Losses {
		h.caller.Events.Report(trace.Warning, loss)
	}
	text := saved.Markdown()
	if strings.EqualFold(filepath.Ext(path), ".json") {
		text = rawjson.Indent(rawjson.Encode(saved)) + "\n"
	}
	return h.WriteFile(ctx, path, textutil.Safe(text))
}

// WriteFile writes a file that the user named in a command. It asks before it replaces one.
func (h *History) WriteFile(ctx context.Context, path, text string) error {
	path = store.ExpandHome(path)
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return fault.WithHint(fmt.Errorf("%s is not an ordinary file", path), "choose another name")
	}
	_, err = os.Lstat(path)
	if err == nil && !h.caller.Ask.Confirm(ctx, locale.Sprintf("%s exists.", path), "Replace it?") {
		err := fmt.Errorf("%s exists, and was left as it is", path)
		return fault.WithHint(err, "choose another name, or remove the file")
	}
	if err := store.Write(path, []byte(h.host.env.Secrets.Text(text))); err != nil {
		return fault.WithHint(fmt.Errorf("cannot write %s: %w", path, err), "choose another path")
	}
	return nil
}

// Usage returns what the chat has used, and how many of its requests are missing from the cost.
func (h *History) Usage() (usage trace.Usage, unpriced int) {
	return h.chat.Usage(), h.chat.Unpriced()
}

// Unfold lays out the JSON of a ShownCall as an approval would, or returns nil if it reads well as it is.
func Unfold(raw []byte) []ask.Line { return guard.Unfold(raw) }

// Unhold is a chat.Unhold. What the chat masked stays masked, since an export is made to be passed on.
func (e *Env) Unhold(folder string, notes []json.RawMessage) func(tools.Result) tools.Result {
	return e.heldIn(folder, guard.MaskAsIn(notes))
}

func (e *Env) heldIn(folder string, mask func(string) string) func(tools.Result) tools.Result {
	return func(shown tools.Result) tools.Result {
		shown.Diff = "" // it is not masked, and has lines that the model never saw
		return budget.Whole(shown, folder, mask).Rewrite(e.Secrets.Text)
	}
}

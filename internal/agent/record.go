package agent

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/chat"
	"agentchat/internal/agent/skills"
	"agentchat/internal/front/flow/recorder"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// SavedFlow returns the flow of the saved chat id, as YAML.
func (e *Env) SavedFlow(id string, expect bool) (string, error) {
	saved, err := chat.Read(e.Paths.Chats(), id, e.Unhold)
	if err != nil {
		return "", err
	}
	messages, notes, err := chat.KeptMessages(e.Paths.Chats(), id)
	if err != nil {
		return "", err
	}
	servers, workDir, err := chat.SavedServers(e.Paths.Chats(), id)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(e.Paths.Chats(), id)
	return e.recordFlow(recording{messages, servers, workDir, folder, guard.MaskAsIn(notes), saved.Created}, expect)
}

// A recording is what a flow is made of.
type recording struct {
	messages []*loop.Message
	servers  map[string]json.RawMessage // by tool
	workDir  string
	folder   string // has the results that were held back
	mask     func(string) string
	day      time.Time
}

// SaveFlow writes the calls so far as a flow. It asks before it replaces a file.
func (c *Conversation) SaveFlow(ctx context.Context, path string, expect bool) error {
	text, err := c.flow(expect)
	if err != nil {
		return err
	}
	return c.writeFile(ctx, path, text)
}

func (c *Conversation) flow(expect bool) (string, error) {
	if id := c.chat.ID(); id != "" {
		return c.host.env.SavedFlow(id, expect) // the file still has what the model is no longer shown
	}
	folder, err := c.chat.Folder()
	if err != nil {
		return "", err
	}
	mask := func(text string) string { return c.guard.Mask(context.Background(), &tools.Server{}, text) }
	env := c.host.env
	from := recording{c.chat.Messages(), c.chat.Servers(), env.Folder.Dir, folder, mask, time.Now()}
	return env.recordFlow(from, expect)
}

// recordFlow records the user's words and the calls that succeeded.
func (e *Env) recordFlow(from recording, expect bool) (string, error) {
	var entries []recorder.Entry
	var calls []loop.Call
	var called []string
	for _, m := range from.messages {
		switch m.Role {
		case loop.User:
			entries = append(entries, recorder.Entry{Words: e.Secrets.Text(m.Text)})
		case loop.Assistant:
			calls = m.Calls
		case loop.Tool:
			i := slices.IndexFunc(calls, func(call loop.Call) bool { return call.ID == m.CallID })
			if i < 0 || m.Result.Failed || budget.IsOwn(calls[i]) || calls[i].Name == skills.ToolName {
				continue
			}
			args := json.RawMessage(e.Secrets.Text(string(calls[i].Args)))
			result := budget.Whole(*m.Result, from.folder, from.mask).Rewrite(e.Secrets.Text)
			entry := recorder.Entry{Tool: calls[i].Name, Args: args, Result: result, Lost: result.Partial}
			entries = append(entries, entry)
			called = append(called, entry.Tool)
		}
	}
	return recorder.Record(entries, recorder.Options{
		Expect:     expect,
		HoldsToken: guard.HoldsToken,
		Servers:    e.flowServers(called, from.servers, from.workDir),
		Day:        from.day,
		Note:       func(text string) { e.Events.Sayf(trace.Note, "%s", text) },
		Warn:       func(text string) { e.Events.Sayf(trace.Warning, "%s", text) },
	})
}

package agent

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/agent/budget"
	"agentchat/internal/agent/chat"
	"agentchat/internal/agent/skills"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Recording is the user's words and the calls that succeeded in a chat, from which a flow can be made.
type Recording struct {
	Entries []RecordedEntry
	Day     time.Time

	servers map[string]json.RawMessage // by tool
	workDir string
}

// A RecordedEntry is either Words, or a call with its whole result.
type RecordedEntry struct {
	Words  string
	Tool   string
	Args   json.RawMessage
	Result tools.Result
}

// Recording returns that of the saved chat id.
func (e *Env) Recording(id string) (Recording, error) {
	saved, err := chat.Read(e.Paths.Chats(), id, e.Unhold)
	if err != nil {
		return Recording{}, err
	}
	messages, notes, err := chat.KeptMessages(e.Paths.Chats(), id)
	if err != nil {
		return Recording{}, err
	}
	servers, workDir, err := chat.SavedServers(e.Paths.Chats(), id)
	entries := recorded(messages, e.Unhold(filepath.Join(e.Paths.Chats(), id), notes))
	return Recording{entries, saved.Created, servers, workDir}, err
}

// Recording returns that of the present chat.
func (h *History) Recording() (Recording, error) {
	if id := h.chat.ID(); id != "" {
		return h.host.env.Recording(id) // the file still has what the model is no longer shown
	}
	folder, err := h.chat.Folder()
	entries := recorded(h.chat.Messages(), h.unhold(folder, nil))
	return Recording{entries, time.Now(), h.chat.Servers(), h.host.env.Folder.Dir}, err
}

func recorded(messages []*loop.Message, whole func(tools.Result) tools.Result) (entries []RecordedEntry) {
	var calls []loop.Call
	for _, m := range messages {
		switch m.Role {
		case loop.User:
			entries = append(entries, RecordedEntry{Words: m.Text})
		case loop.Assistant:
			calls = m.Calls
		case loop.Tool:
			i := slices.IndexFunc(calls, func(call loop.Call) bool { return call.ID == m.CallID })
			if i < 0 || m.Result.Failed || budget.IsOwn(calls[i]) || calls[i].Name == skills.ToolName {
				continue
			}
			entries = append(entries, RecordedEntry{Tool: calls[i].Name, Args: calls[i].Args, Result: whole(*m.Result)})
		}
	}
	return entries
}

// HoldsToken reports whether text holds a credential of a well-known format.
func HoldsToken(text string) bool { return guard.HoldsToken(text) }

// ServersOf returns the mcpServers of a flow that makes the calls of r. The user has run them in its folder,
// so they are trusted there.
func (e *Env) ServersOf(r Recording) rawjson.Object {
	var list rawjson.Object
	for _, call := range r.Entries {
		var used usedServer
		if json.Unmarshal(r.servers[call.Tool], &used) != nil || list.Get(used.Key).Exists() {
			continue
		}
		entry := rawjson.Encode(used.Entry)
		list.Set(used.Key, string(entry))
		if len(used.Needs) > 0 {
			const note = "the flow holds no secret: set %s for its server %s"
			e.Events.Sayf(trace.Note, note, strings.Join(used.Needs, ", "), used.Key)
		}
		if err := e.Folder.TrustEntry(r.workDir, entry); err != nil {
			e.Events.Sayf(trace.Warning, "the flow will ask before it starts %s: %v", used.Key, err)
		}
	}
	return list
}

package app

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"agentchat/internal/budget"
	"agentchat/internal/chat"
	"agentchat/internal/guard"
	"agentchat/internal/loop"
	"agentchat/internal/rawjson"
	"agentchat/internal/recorder"
)

// SavedFlow returns the flow of the saved chat id, as YAML.
func (e *Env) SavedFlow(id string, expect bool) (string, error) {
	messages, err := chat.Standing(e.Paths.Chats(), id)
	if err != nil {
		return "", err
	}
	return recordFlow(messages, filepath.Join(e.Paths.Chats(), id), expect)
}

// Flow returns the flow of the chat so far, as YAML.
func (s *Session) Flow(expect bool) (string, error) {
	if id := s.Chat.ID(); id != "" {
		return s.SavedFlow(id, expect) // the file still has what the model is no longer shown
	}
	folder, err := s.Chat.Folder()
	if err != nil {
		return "", err
	}
	var messages []*loop.Message
	if err := json.Unmarshal([]byte(s.Guard.Redact(string(rawjson.Encode(s.Chat.Messages())))), &messages); err != nil {
		return "", err
	}
	return recordFlow(messages, folder, expect)
}

func recordFlow(messages []*loop.Message, folder string, expect bool) (string, error) {
	var moments []recorder.Entry
	var calls []loop.Call
	for _, m := range messages {
		switch m.Role {
		case loop.User:
			moments = append(moments, recorder.Entry{Words: m.Text})
		case loop.Assistant:
			calls = m.Calls
		case loop.Tool:
			i := slices.IndexFunc(calls, func(call loop.Call) bool { return call.ID == m.CallID })
			if i >= 0 && !m.Result.Failed && !budget.IsOwn(calls[i]) {
				result := budget.Whole(*m.Result, folder)
				moments = append(moments, recorder.Entry{Tool: calls[i].Name, Args: calls[i].Args, Result: result, Lost: result.Partial})
			}
		}
	}
	return recorder.Record(moments, recorder.Options{Expect: expect, HoldsToken: guard.HoldsToken})
}

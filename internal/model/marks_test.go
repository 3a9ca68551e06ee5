package model

import (
	"encoding/json"
	"strings"
	"testing"

	"agentchat/internal/loop"
	"agentchat/internal/model/wire"
	"agentchat/internal/tools"
)

// step returns a reply with a call for each id, and their results.
func step(ids ...string) []*loop.Message {
	reply := &loop.Message{Role: loop.Assistant}
	messages := []*loop.Message{reply}
	for _, id := range ids {
		reply.Calls = append(reply.Calls, loop.Call{ID: id, Name: "look", Args: json.RawMessage("{}")})
		messages = append(messages, &loop.Message{Role: loop.Tool, CallID: id, Result: &tools.Result{}})
	}
	return messages
}

func TestCacheMarksGoOnlyWhereTheyAreNeeded(t *testing.T) {
	off := map[string]json.RawMessage{"cache_control": json.RawMessage("null")}
	for _, c := range []struct {
		settings Settings
		marks    int
	}{
		{Settings{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.5"}, 3},
		{Settings{Provider: "openrouter", Model: "qwen/qwen3-coder-plus"}, 3},
		{Settings{Provider: "dashscope", Model: "qwen-plus"}, 3},
		{Settings{Provider: "openrouter", Model: "google/gemini-2.5-pro"}, 1},
		{Settings{Provider: "openrouter", Model: "openai/gpt-5"}, 0},
		{Settings{Provider: "openrouter", Model: "anthropic/claude-sonnet-4.5", Body: off}, 0},
		{Settings{Provider: "ollama", Model: "qwen3"}, 0},
		{Settings{Provider: "gemini", Model: "gemini-2.5-pro"}, 0},
	} {
		e := serve(t, c.settings, say("ok"))
		e.mustReply(loop.Request{System: "Be brief.", Messages: append([]*loop.Message{user("go")}, step("a")...)})
		if got := strings.Count(e.sent("@this"), "cache_control"); got != c.marks {
			t.Errorf("%+v: %d marks, want %d", c.settings, got, c.marks)
		}
	}
}

func TestMarksMoveAndNothingElseChanges(t *testing.T) {
	for _, e := range []*endpoint{
		serve(t, Settings{Provider: "openrouter", Model: "qwen"}, say("ok")),
		serve(t, Settings{API: "messages"}, blocksThen("end_turn", textBlock)),
	} {
		request := loop.Request{System: "Be brief.", Messages: []*loop.Message{user("go")}}
		unmarked := func(text string) string { return strings.ReplaceAll(text, wire.CacheMark, "") }
		cached := ""
		for _, next := range [][]*loop.Message{step("a", "b"), step("c"), {user("stop")}, step("d"), nil} {
			e.mustReply(request)
			var prefixes []string
			prefix := ""
			for _, part := range strings.SplitAfter(e.sent("messages"), wire.CacheMark) {
				prefix += part
				prefixes = append(prefixes, unmarked(prefix))
			}
			equal(t, strings.HasPrefix(unmarked(prefix), cached), true)
			if cached != "" && request.Messages[len(request.Messages)-1].Role == loop.Tool {
				equal(t, prefixes[len(prefixes)-3], cached) // the last request's end is marked again
			}
			cached = prefixes[len(prefixes)-2]
			request.Messages = append(request.Messages, next...)
		}
	}
}

func TestRefusedMarksAreDroppedWithTheirShape(t *testing.T) {
	for _, refusal := range []string{"unknown field cache_control", "messages[0].content must be a string"} {
		e := serve(t, Settings{Provider: "dashscope", Model: "qwen"}, refuse(400, "", refusal), say("ok"))
		e.mustReply(loop.Request{})
		equal(t, e.sent("messages"), `[{"role":"user","content":"go"}]`)
	}
}

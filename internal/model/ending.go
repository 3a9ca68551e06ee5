package model

import (
	"strings"

	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
)

// End notes an endpoint's reason for stopping. A normal one never replaces an earlier one that was not.
func (b *replyBuilder) End(reason string) {
	if reason == "" || reason == "null" { // DashScope writes the word while the reply goes on
		return
	}
	b.ended = true
	if b.ending == loop.Complete {
		b.ending = endingOf(reason)
	}
}

// endingOf knows the normal ends by name, so that a reason that it has never met is no success.
func endingOf(reason string) loop.Ending {
	word, _, _ := strings.Cut(strings.ToLower(reason), ":") // Gemini adds a detail
	switch strings.TrimSpace(word) {
	case "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed",
		"tool_calls", "tool_call", "tool_use", "function_call":
		return loop.Complete
	case "length", "max_tokens", "max_output_tokens", "model_length":
		return loop.TooLong
	case "content_filter", "sensitive", "safety", "recitation", "refusal", "prohibited_content":
		return loop.Filtered
	}
	return loop.Ending(textutil.Brief(reason, 60))
}

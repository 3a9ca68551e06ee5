package recorder

import (
	"encoding/json"

	"agentchat/internal/agent"
	"agentchat/internal/trace"
)

// FromChat returns the flow that repeats a chat's calls, as YAML. With expect, each step checks its result.
func FromChat(env *agent.Env, from agent.Recording, expect bool) (string, error) {
	hide := env.Secrets.Text // a saved chat may be older than a key
	var entries []Entry
	for _, e := range from.Entries {
		entry := Entry{Words: hide(e.Words), Tool: e.Tool, Result: e.Result.Rewrite(hide), Lost: e.Result.Partial}
		if e.Args != nil {
			entry.Args = json.RawMessage(hide(string(e.Args)))
		}
		entries = append(entries, entry)
	}
	return Record(entries, Options{
		Expect:     expect,
		HoldsToken: agent.HoldsToken,
		Servers:    env.ServersOf(from),
		Day:        from.Day,
		Note:       func(text string) { env.Events.Sayf(trace.Note, "%s", text) },
		Warn:       func(text string) { env.Events.Sayf(trace.Warning, "%s", text) },
	})
}

package agent

import (
	"encoding/json"
	"maps"
	"slices"

	"agentchat/internal/agent/chat"
	"agentchat/internal/mcpbridge"
)

// A Setup is what a conversation runs with now, where that may differ from its flags.
type Setup struct {
	Model string
	// Profile or Provider is what /model last switched to. NewEndpoint says that it replaced the flags' endpoint.
	Profile, Provider string
	NewEndpoint       bool
	Servers           [][]string // the words of each server of --mcp or /mcp add that is still wanted
	Disabled          []string   // the servers from files that /mcp disable stopped
}

// Setup returns what is needed to start the conversation again as it is now.
func (c *Conversation) Setup() Setup {
	setup := c.Model.switched
	setup.Model = c.Status().Model
	leftOff := c.host.options.Servers.Disabled
	for _, server := range c.host.bridge.Servers() {
		spec := server.Spec
		status := server.Status()
		disabled := status.State == mcpbridge.Disabled
		switch {
		case spec.Name != "" && disabled && (!spec.Disabled || slices.Contains(leftOff, spec.Name)):
			setup.Disabled = append(setup.Disabled, spec.Name)
		case spec.Name != "", disabled, status.Err != nil && !spec.Required:
		case spec.URL != "":
			setup.Servers = append(setup.Servers, []string{spec.URL})
		default:
			var words []string
			for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
				words = append(words, name+"="+spec.Env[name])
			}
			setup.Servers = append(setup.Servers, append(words, spec.Command...))
		}
	}
	return setup
}

// FindChat returns the id of the saved chat that flags ask for, or "" if they ask for a new one.
func (e *Env) FindChat(flags ChatOptions) (string, error) {
	switch {
	case flags.Resume != "":
		return chat.Find(e.Paths.Chats(), flags.Resume)
	case flags.Continue && flags.Typed:
		return chat.LatestTyped(e.Paths.Chats(), e.Folder.Dir)
	case flags.Continue:
		return chat.Latest(e.Paths.Chats(), e.Folder.Dir)
	}
	return "", nil
}

func (c *Conversation) setupToSave(before json.RawMessage) json.RawMessage {
	if c.options.Setup == nil {
		return nil
	}
	return c.options.Setup(c, before)
}

// SaveSetup saves how the chat runs now. Each message of the user's does so too.
func (h *History) SaveSetup() { h.chat.SaveSetup() }

// Restrictions returns what flags and the variables AGENT_GUARD_* restrict between them, and no consent.
func (e *Env) Restrictions(flags GuardOptions) GuardOptions {
	return GuardOptions{
		Deny:      flags.Deny,
		Ask:       slices.Concat(flags.Ask, e.list("AGENT_GUARD_CONFIRM")),
		Allowlist: e.allowlist(flags),
		Mask:      flags.Mask || e.isOn("AGENT_GUARD_PII"),
		Strict:    flags.Strict || e.isOn("AGENT_GUARD_MCP_STRICT"),
	}
}

func (e *Env) allowlist(flags GuardOptions) []string {
	if list := e.list("AGENT_GUARD_ALLOWLIST"); len(list) > 0 {
		return list
	}
	return flags.Allowlist
}

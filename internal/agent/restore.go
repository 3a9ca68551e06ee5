package agent

import (
	"maps"
	"slices"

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
	for _, server := range c.host.bridge.Servers() {
		spec := server.Spec
		status := server.Status()
		disabled := status.State == mcpbridge.Disabled
		switch {
		case spec.Name != "" && disabled && !spec.Disabled:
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

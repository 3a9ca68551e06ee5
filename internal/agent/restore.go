package agent

import (
	"maps"
	"slices"
	"strings"

	"agentchat/internal/config"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/trace"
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
	setup := c.switched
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

// noteSwitch remembers a successful /model name for Setup.
func (c *Conversation) noteSwitch(name string) {
	profiles := c.host.env.File.Profiles
	profile, isProfile := profiles[name]
	provider, _, _ := strings.Cut(name, ":")
	_, isProvider := config.Providers[provider]
	inUse := c.switched.Profile
	if inUse == "" && !c.switched.NewEndpoint {
		inUse = c.host.options.Servers.Profile
	}
	switch {
	case isProfile && profile.HasEndpoint():
		c.switched = Setup{Profile: name, NewEndpoint: true}
	case isProfile && !profiles[inUse].HasEndpoint(): // there is one --profile, and the endpoint matters more
		c.switched.Profile = name
	case isProvider && !isProfile:
		c.switched = Setup{Provider: provider, NewEndpoint: true}
	}
	if keys, _ := c.host.env.File.ProfileServers(name); keys != nil && name != c.host.options.Servers.Profile {
		c.caller.Events.Sayf(trace.Note, "the servers stay as they are; --profile %s starts the profile's own", name)
	}
}

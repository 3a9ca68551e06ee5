package main

import (
	"encoding/json"
	"slices"

	"agentchat/internal/agent"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
)

const setupVersion = 1

// The flags that a chat remembers. No other is saved, so none that gives consent.
var (
	modelFlagNames = []string{
		"model", "base-url", "provider", "profile", "api", "header", "body", "reasoning-effort", "context-window",
		"temperature", "max-tokens", "vision", "text-calls", "constrained-calls", "system",
	}
	// folderFlagNames would run or grant something else in another folder.
	folderFlagNames = []string{
		"workspace", "mcp", "mcp-config", "mcp-header", "root", "kb", "sandbox-read", "sandbox-write", "sandbox-net",
	}
	otherFlagNames = []string{
		"sandbox", "no-mcp-config", "no-demo-tools", "no-instructions", "on-demand", "protocol",
		"start-timeout", "tool-timeout",
	}
)

// A savedSetup is what a chat last ran with. It holds no secret.
type savedSetup struct {
	Version  int         `json:"version"`
	Folder   string      `json:"folder"`
	Flags    []savedFlag `json:"flags"`
	Disabled []string    `json:"disabled,omitempty"`
	// KeyMark tells whether the API key is still the one that went to --base-url. It is too short to give the key away.
	KeyMark   string   `json:"keyMark,omitempty"`
	Deny      []string `json:"deny,omitempty"`
	Ask       []string `json:"ask,omitempty"`
	Allowlist []string `json:"allowlist,omitempty"`
	Mask      bool     `json:"mask,omitempty"`
	Strict    bool     `json:"strict,omitempty"`
}

type savedFlag struct {
	Name     string `json:"name"`
	Value    string `json:"value,omitempty"`
	Withheld bool   `json:"withheld,omitempty"` // the value may hold a secret
	Digest   string `json:"digest,omitempty"`   // of the file of --mcp-config, as it was when the user named it
}

// rememberSetup has each chat of this run save what it runs with.
func (c *chatRun) rememberSetup() {
	if c.options.Chat.NoSave {
		return
	}
	digests := map[string]string{}
	for _, path := range c.options.Servers.MCPConfig {
		digests[path] = fileDigest(path)
	}
	c.options.Chat.Setup = func(conversation *agent.Conversation, before json.RawMessage) json.RawMessage {
		// A script and /resume have not brought the chat's own setup back, so they leave it for --resume.
		if before != nil && (!c.options.Chat.Typed || slices.Contains(c.visited, conversation.Status().ChatID)) {
			return nil
		}
		return rawjson.Encode(c.describeSetup(conversation.Setup(), digests))
	}
}

func (c *chatRun) describeSetup(now agent.Setup, digests map[string]string) savedSetup {
	rules := c.env.Restrictions(c.options.Guard)
	setup := savedSetup{
		Version: setupVersion, Folder: c.env.Folder.Dir, Disabled: now.Disabled, KeyMark: c.keyMark(),
		Deny: rules.Deny, Ask: rules.Ask, Allowlist: rules.Allowlist, Mask: rules.Mask, Strict: rules.Strict,
	}
	remembered := slices.Concat(modelFlagNames, folderFlagNames, otherFlagNames)
	for _, flag := range currentFlags(c.given, now) {
		switch {
		case !slices.Contains(remembered, flag.name):
		case flag.name == "header", flag.name == "mcp-header", c.env.IsSecret("", flag.value):
			setup.Flags = append(setup.Flags, savedFlag{Name: flag.name, Withheld: true})
		default:
			saved := savedFlag{Name: flag.name, Value: flag.value, Digest: digests[flag.value]}
			setup.Flags = append(setup.Flags, saved)
		}
	}
	for _, server := range now.Servers {
		line, printable := serverLine(server, c.env.IsSecret)
		setup.Flags = append(setup.Flags, savedFlag{Name: "mcp", Value: line, Withheld: !printable})
	}
	return setup
}

// keyMark returns "" unless a key goes to the URL of --base-url.
func (c *chatRun) keyMark() string {
	flags := c.options.Model
	if flags.Settings.BaseURL == "" {
		return ""
	}
	settings, _ := config.Resolve(flags.Settings, flags.Profile, c.env.Folder, c.env.File) // Open reports an error
	key := settings.Model.APIKey + settings.Model.APIKeyCommand
	if key == "" {
		return ""
	}
	digest := store.Digest(key)
	return digest[len(digest)-4:]
}

// fileDigest returns "" for what cannot be read twice, such as a pipe.
func fileDigest(path string) string {
	if store.CheckRegular(path) != nil {
		return ""
	}
	text, err := store.ReadText(path)
	if err != nil {
		return ""
	}
	return store.Digest(string(text))
}

// Package config finds the user's settings and servers: in flags, the environment, the working folder
// and the config file.
package config

import (
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
)

// Paths says where agentchat keeps its files.
type Paths struct{ config, data, state, cache string }

// FindPaths returns the XDG folders, or AGENTCHAT_HOME if that is set. It creates nothing.
func FindPaths() (Paths, error) {
	if home := os.Getenv("AGENTCHAT_HOME"); home != "" {
		home, err := filepath.Abs(home)
		return Paths{config: home, data: home, state: home, cache: filepath.Join(home, "cache")}, err
	}
	return Paths{
		config: filepath.Join(xdg.ConfigHome, "agentchat"),
		data:   filepath.Join(xdg.DataHome, "agentchat"),
		state:  filepath.Join(xdg.StateHome, "agentchat"),
		cache:  filepath.Join(xdg.CacheHome, "agentchat"),
	}, nil
}

// Config is the user's config file.
func (p Paths) Config() string { return filepath.Join(p.config, "config.json") }

// Chats is the folder of saved chats.
func (p Paths) Chats() string { return filepath.Join(p.data, "chats") }

// Copies is the folder of the files that one chat has saved, to take changes back.
func (p Paths) Copies(chat string) string { return filepath.Join(p.data, "copies", chat) }

// Tickets is the folder of the ticket store.
func (p Paths) Tickets() string { return filepath.Join(p.data, "tickets") }

// Media is the folder of images from results.
func (p Paths) Media() string { return filepath.Join(p.data, "media") }

// Pins is the folder of pinned definitions.
func (p Paths) Pins() string { return filepath.Join(p.data, "pins") }

// Tokens is the folder of OAuth tokens.
func (p Paths) Tokens() string { return filepath.Join(p.data, "tokens") }

// Trust is the file of trusted folders.
func (p Paths) Trust() string { return filepath.Join(p.data, "trust.json") }

// Flows is the folder of flow journals.
func (p Paths) Flows() string { return filepath.Join(p.state, "flows") }

// Audit is the guard's log.
func (p Paths) Audit() string { return filepath.Join(p.state, "audit.jsonl") }

// Approvals is the folder of the calls that wait for `agentchat approve`.
func (p Paths) Approvals() string { return filepath.Join(p.state, "approvals") }

// History is the file of typed lines.
func (p Paths) History() string { return filepath.Join(p.state, "history.jsonl") }

// Cache is the folder of what can be lost without harm.
func (p Paths) Cache() string { return p.cache }

// Written returns the folders that agentchat writes in.
func (p Paths) Written() []string { return []string{p.config, p.data, p.state, p.cache} }

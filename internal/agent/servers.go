package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
)

// ServerInfo is a server as it is now. Its JSON form is an entry of `mcp list --json`.
type ServerInfo struct {
	Name        string               `json:"name"`
	State       mcpbridge.State      `json:"state"`
	Error       string               `json:"error,omitempty"`
	Protocol    string               `json:"protocolVersion,omitempty"`
	Definitions []json.RawMessage    `json:"tools"`
	Resources   []mcpbridge.Resource `json:"resources"`
	Templates   []mcpbridge.Resource `json:"resourceTemplates"`
	Prompts     []mcpbridge.Prompt   `json:"prompts"`

	Label     string        `json:"-"` // its config key, or else its command or URL
	InUse     bool          `json:"-"` // it has started, and is not disabled
	Err       error         `json:"-"`
	StartTime time.Duration `json:"-"`
	Tools     []*tools.Tool `json:"-"`
	Skipped   []string      `json:"-"` // a sentence for each malformed tool
}

// Servers describes every server, whatever its state, without waiting.
func (h *Host) Servers() []ServerInfo {
	all := []ServerInfo{}
	for _, server := range h.bridge.Servers() {
		all = append(all, describe(server))
	}
	return all
}

func describe(server *mcpbridge.Server) ServerInfo {
	status := server.Status()
	listing := cmp.Or(server.Listing(), &mcpbridge.Listing{})
	info := ServerInfo{
		Name:        server.Name(),
		State:       status.State,
		Protocol:    listing.Protocol,
		Definitions: []json.RawMessage{},
		Resources:   append([]mcpbridge.Resource{}, listing.Resources...),
		Templates:   append([]mcpbridge.Resource{}, listing.Templates...),
		Prompts:     append([]mcpbridge.Prompt{}, listing.Prompts...),
		Label:       cmp.Or(server.Spec.Name, textutil.Brief(server.Spec.Label(), 60)),
		InUse:       listing.Origin != nil,
		Err:         status.Err,
		StartTime:   status.StartTime,
		Tools:       listing.OwnTools(),
		Skipped:     listing.Skipped,
	}
	if status.Err != nil {
		info.Error = status.Err.Error()
	}
	for _, tool := range info.Tools {
		info.Definitions = append(info.Definitions, tool.Definition)
	}
	return info
}

// AddServer starts a command or a URL, as --mcp takes it, for as long as the host runs.
func (h *Host) AddServer(ctx context.Context, line string) error {
	server, err := config.ParseServer(line)
	if err != nil {
		return err
	}
	h.Start([]config.Server{server})
	return h.settle(ctx)
}

// EnableServer starts the server called name, afresh if it is running.
func (h *Host) EnableServer(ctx context.Context, name string) error {
	server, err := h.findServer(ctx, name)
	if err != nil {
		return err
	}
	h.announce(server, server.Restart(ctx))
	return h.settle(ctx)
}

// DisableServer stops the server called name, and withdraws its tools.
func (h *Host) DisableServer(ctx context.Context, name string) error {
	server, err := h.findServer(ctx, name)
	if err != nil {
		return err
	}
	if _, err := server.Disable(ctx); err != nil {
		return err
	}
	return h.settle(ctx)
}

// LoginServer has the user log in to the server called name, and restarts it.
func (h *Host) LoginServer(ctx context.Context, name string) error {
	server, err := h.findServer(ctx, name)
	if err != nil {
		return err
	}
	if err := h.Login(ctx, server.Spec); err != nil {
		return err
	}
	return h.EnableServer(ctx, name)
}

// Login has the user log in to a remote server, which need not be running.
func (h *Host) Login(ctx context.Context, spec serverspec.Spec) error {
	return spec.HideError(h.bridge.Login(ctx, &tools.Caller{Events: h.env.Events, Ask: h.env.Ask}, spec))
}

// Logout forgets and revokes a remote server's login, and reports whether there was one.
func (h *Host) Logout(ctx context.Context, spec serverspec.Spec) (bool, error) {
	had, err := h.bridge.Logout(ctx, spec)
	return had, spec.HideError(err)
}

// ReloadServers restarts the server called name with its entry as the files have it now.
// With no name it restarts all that are not disabled, and starts the entries that are new.
func (h *Host) ReloadServers(ctx context.Context, name string) error {
	chosen, err := h.serversToReload(ctx, name)
	if err != nil {
		return err
	}
	env := *h.env
	if err := env.readFiles(); err != nil {
		return err
	}
	entries, err := env.Servers(ctx, h.options.Servers)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == "" })
	for _, server := range chosen {
		if err := h.reload(ctx, server, entries); err != nil {
			return err
		}
	}
	for _, server := range h.bridge.Servers() {
		sameName := func(entry config.Server) bool { return entry.Spec.Name == server.Spec.Name }
		entries = slices.DeleteFunc(entries, sameName)
	}
	if name == "" && len(entries) > 0 {
		h.Start(entries)
	}
	return h.settle(ctx)
}

func (h *Host) serversToReload(ctx context.Context, name string) ([]*mcpbridge.Server, error) {
	if name != "" {
		server, err := h.findServer(ctx, name)
		return []*mcpbridge.Server{server}, err
	}
	_, err := h.bridge.Listings(ctx)
	isDisabled := func(server *mcpbridge.Server) bool { return server.Status().State == mcpbridge.Disabled }
	return slices.DeleteFunc(h.bridge.Servers(), isDisabled), err
}

func (h *Host) reload(ctx context.Context, server *mcpbridge.Server, entries []config.Server) (err error) {
	i := slices.IndexFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == server.Spec.Name })
	if i >= 0 {
		server, err = h.bridge.Replace(ctx, server, h.adopt(entries[i]))
		if err != nil {
			return err
		}
	}
	h.announce(server, server.Restart(ctx))
	return nil
}

// findServer waits until the servers have their names, and returns the one with this name, URL or command.
func (h *Host) findServer(ctx context.Context, name string) (*mcpbridge.Server, error) {
	if _, err := h.bridge.Listings(ctx); err != nil {
		return nil, err
	}
	for _, server := range h.bridge.Servers() {
		if name != "" && slices.Contains([]string{server.Name(), server.Spec.URL, server.Spec.Label()}, name) {
			return server, nil
		}
	}
	return nil, fault.WithHint(fmt.Errorf("there is no server called %q", redact.URL(name)),
		locale.InChat("/mcp lists them", "`agentchat mcp list` lists them"))
}

// settle takes a change of the servers into the catalogue, so that its warnings come now.
func (h *Host) settle(ctx context.Context) error {
	_, err := h.catalogue.Table(ctx)
	return err
}

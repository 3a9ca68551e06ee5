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
	// Instructions is nil if the server has not started, and in the listings that early releases saved.
	Instructions *string `json:"instructions,omitempty"`

	Label     string        `json:"-"` // its config key, or else its command or URL
	InUse     bool          `json:"-"` // it has started, and is not disabled
	Err       error         `json:"-"`
	StartTime time.Duration `json:"-"`
	Tools     []*tools.Tool `json:"-"`
	Skipped   []string      `json:"-"` // a sentence for each malformed tool
	Key       string        `json:"-"` // in its config file, or ""
	Required  bool          `json:"-"`

	listing *mcpbridge.Listing
}

// Failed reports whether the server did not start.
func (s ServerInfo) Failed() bool { return s.State == mcpbridge.Failed }

// Disabled reports whether the user has turned the server off.
func (s ServerInfo) Disabled() bool { return s.State == mcpbridge.Disabled }

// Faults says what is wrong with the lists of a server that is in use.
func (s ServerInfo) Faults() []string { return slices.Concat(s.Skipped, s.listing.Faults()) }

// A ResourceDefinition is a resource or a template as its server lists it.
type ResourceDefinition = mcpbridge.Resource

// A PromptDefinition is a prompt as its server lists it.
type PromptDefinition = mcpbridge.Prompt

// List describes every server, whatever its state, without waiting.
func (s *Servers) List() []ServerInfo {
	all := []ServerInfo{}
	for _, server := range s.bridge.Servers() {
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
		Key:         server.Spec.Name,
		Required:    server.Spec.Required,
		listing:     listing,
	}
	if info.InUse {
		info.Instructions = new(listing.Origin.Instructions)
	}
	if status.Err != nil {
		info.Error = status.Err.Error()
	}
	for _, tool := range info.Tools {
		info.Definitions = append(info.Definitions, tool.Definition)
	}
	return info
}

// Add starts a command or a URL, as --mcp takes it, for as long as the host runs.
func (s *Servers) Add(ctx context.Context, line string) error {
	server, err := config.ParseServer(line)
	if err != nil {
		return err
	}
	s.Start([]config.Server{server})
	return s.settle(ctx)
}

// Enable starts the server called name, afresh if it is running.
func (s *Servers) Enable(ctx context.Context, name string) error {
	server, err := s.findServer(ctx, name)
	if err != nil {
		return err
	}
	s.announce(server, server.Restart(ctx))
	return s.settle(ctx)
}

// Disable stops the server called name, and withdraws its tools.
func (s *Servers) Disable(ctx context.Context, name string) error {
	server, err := s.findServer(ctx, name)
	if err != nil {
		return err
	}
	if _, err := server.Disable(ctx); err != nil {
		return err
	}
	return s.settle(ctx)
}

// LoginTo has the user log in to the server called name, and restarts it.
func (s *Servers) LoginTo(ctx context.Context, name string) error {
	server, err := s.findServer(ctx, name)
	if err != nil {
		return err
	}
	if err := s.Login(ctx, server.Spec); err != nil {
		return err
	}
	return s.Enable(ctx, name)
}

// Login has the user log in to a remote server, which need not be running.
func (s *Servers) Login(ctx context.Context, spec serverspec.Spec) error {
	return spec.HideError(s.bridge.Login(ctx, &tools.Caller{Events: s.env.Events, Ask: s.env.Ask}, spec))
}

// Logout forgets and revokes a remote server's login, and reports whether there was one.
func (s *Servers) Logout(ctx context.Context, spec serverspec.Spec) (bool, error) {
	had, err := s.bridge.Logout(ctx, spec)
	return had, spec.HideError(err)
}

// Reload restarts the server called name with its entry as the files have it now.
// With no name it restarts all that are not disabled, and starts the entries that are new.
func (s *Servers) Reload(ctx context.Context, name string) error {
	chosen, err := s.serversToReload(ctx, name)
	if err != nil {
		return err
	}
	env := *s.env
	if err := env.readFiles(); err != nil {
		return err
	}
	entries, err := env.Servers(ctx, s.options.Servers)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == "" })
	for _, server := range chosen {
		if err := s.reload(ctx, server, entries); err != nil {
			return err
		}
	}
	for _, server := range s.bridge.Servers() {
		sameName := func(entry config.Server) bool { return entry.Spec.Name == server.Spec.Name }
		entries = slices.DeleteFunc(entries, sameName)
	}
	if name == "" && len(entries) > 0 {
		s.Start(entries)
	}
	return s.settle(ctx)
}

func (s *Servers) serversToReload(ctx context.Context, name string) ([]*mcpbridge.Server, error) {
	if name != "" {
		server, err := s.findServer(ctx, name)
		return []*mcpbridge.Server{server}, err
	}
	_, err := s.bridge.Listings(ctx)
	isDisabled := func(server *mcpbridge.Server) bool { return server.Status().State == mcpbridge.Disabled }
	return slices.DeleteFunc(s.bridge.Servers(), isDisabled), err
}

func (s *Servers) reload(ctx context.Context, server *mcpbridge.Server, entries []config.Server) (err error) {
	i := slices.IndexFunc(entries, func(entry config.Server) bool { return entry.Spec.Name == server.Spec.Name })
	if i >= 0 {
		server, err = s.bridge.Replace(ctx, server, s.adopt(entries[i]))
		if err != nil {
			return err
		}
	}
	s.announce(server, server.Restart(ctx))
	return nil
}

// findServer waits until the servers have their names, and returns the one with this name, URL or command.
func (s *Servers) findServer(ctx context.Context, name string) (*mcpbridge.Server, error) {
	if _, err := s.bridge.Listings(ctx); err != nil {
		return nil, err
	}
	for _, server := range s.bridge.Servers() {
		if name != "" && slices.Contains([]string{server.Name(), server.Spec.URL, server.Spec.Label()}, name) {
			return server, nil
		}
	}
	return nil, fault.WithHint(fmt.Errorf("there is no server called %q", redact.URL(name)),
		locale.InChat("/mcp lists them", "`agentchat mcp list` lists them"))
}

// settle takes a change of the servers into the catalogue, so that its warnings come now.
func (s *Servers) settle(ctx context.Context) error {
	_, err := s.catalogue.Table(ctx)
	return err
}

// Stop stops the server called name, and says how it behaved. It is for the end of an examination.
func (s *Servers) Stop(ctx context.Context, name string) (graceful bool, noise []string, _ error) {
	server, err := s.findServer(ctx, name)
	if err != nil {
		return false, nil, err
	}
	graceful, err = server.Disable(ctx)
	return graceful, server.Status().Noise, err
}

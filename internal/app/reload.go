package app

import (
	"context"
	"slices"

	"agentchat/internal/config"
	"agentchat/internal/mcpbridge"
)

// Reload restarts servers with their entries as the files have them now. With added, it also starts entries that are new.
func (h *Host) Reload(ctx context.Context, chosen []*mcpbridge.Server, added bool) error {
	env, err := LoadEnv(h.Version, h.Events, h.Ask)
	if err != nil {
		return err
	}
	entries, err := env.Servers(ctx, h.options.Servers)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry config.Server) bool { return entry.Name == "" })
	for _, server := range chosen {
		if i := slices.IndexFunc(entries, func(entry config.Server) bool { return entry.Name == server.Spec.Name }); i >= 0 {
			server, err = h.Bridge.Replace(ctx, server, h.specs(entries[i : i+1])[0])
			if err != nil {
				return err
			}
		}
		h.Announce(server, server.Restart(ctx))
	}
	for _, server := range h.Bridge.Servers() {
		entries = slices.DeleteFunc(entries, func(entry config.Server) bool { return entry.Name == server.Spec.Name })
	}
	if added && len(entries) > 0 {
		h.Start(entries)
	}
	return nil
}

// Package gateway serves all of a host's servers as one, to other MCP hosts.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/process"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
	"agentchat/internal/mcpserve"
	"agentchat/internal/trace"
)

// Start starts the servers in the background, and returns them as one. The caller closes the host.
func Start(ctx context.Context, env *agent.Env, options agent.Options) (*agent.Host, *mcpserve.Relay, error) {
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, nil, err
	}
	above := strings.Fields(os.Getenv(process.GatewayVariable))
	sayOnce := env.Events.Once()
	choose := func(listed []config.Server) ([]config.Server, error) { return withoutGateways(sayOnce, above, listed) }
	servers, err = choose(servers)
	if err != nil {
		return nil, nil, err
	}
	options.NoDemoTools = true
	options.Servers.OnDemand = cmp.Or(options.Servers.OnDemand, new(true))
	options.Servers.Gateway = env.Version + "+gateway." + rand.Text()
	host, err := agent.NewHost(env, options)
	if err != nil {
		return nil, nil, err
	}
	host.Servers.Start(servers)
	host.Servers.Follow(ctx)
	host.Servers.Heal()
	host.Servers.FollowFiles(ctx, choose)
	agent.RemoveOrphans()
	if !slices.ContainsFunc(servers, func(server config.Server) bool { return !server.Spec.Disabled }) {
		env.Events(trace.Event{
			Type: trace.Warning,
			Text: "the gateway has no servers yet",
			Hint: "add one with `agentchat mcp add`, or copy another host's with `agentchat mcp import`",
		})
	}
	open := func() mcpserve.Backend { return newGuest(host, env, options.Model.ResultBudget) }
	return host, &mcpserve.Relay{Version: env.Version, Self: options.Servers.Gateway, Open: open}, nil
}

// withoutGateways leaves out the entries that run a gateway, and those that a gateway above this process has.
// The second ends a recursion through a script, whose command does not show what it runs.
func withoutGateways(events trace.Sink, above []string, servers []config.Server) (kept []config.Server, _ error) {
	all := slices.Clone(above)
	for _, server := range servers {
		id := store.Digest(strings.Join(server.Spec.Command, "\n") + server.Spec.URL)
		switch {
		case slices.Contains(above, id):
		case runsGateway(server.Spec.Command):
			events.Sayf(trace.Note, "%s is the gateway itself, so it is skipped", cmp.Or(server.Spec.Name, "--mcp"))
		default:
			kept = append(kept, server)
		}
		all = append(all, id)
	}
	if len(above) > 0 && len(kept) == 0 {
		return nil, errors.New("this is the gateway itself, started by one of its own entries, so it is skipped")
	}
	return kept, os.Setenv(process.GatewayVariable, strings.Join(all, " "))
}

func runsGateway(command []string) bool {
	if len(command) < 2 || command[1] != "gateway" {
		return false
	}
	self, _ := os.Executable() // without it, the name must do
	return strings.TrimSuffix(filepath.Base(command[0]), ".exe") == "agentchat" || store.SameFile(command[0], self)
}

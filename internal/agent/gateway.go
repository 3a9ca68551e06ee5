package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/process"
	"agentchat/internal/base/store"
	"agentchat/internal/config"
	"agentchat/internal/mcpserve"
	"agentchat/internal/trace"
)

const (
	gatewayPatience = 5 * time.Second // the longest that one server's start holds up the others' tools
	refreshWait     = 2 * time.Second // the same for a list that it has changed
	refreshEvery    = 250 * time.Millisecond
	watchIdle       = 5 * time.Minute // a client's subscription is polled at least once a minute
)

// StartGateway starts the servers in the background, and returns them as one. The caller closes the host.
func StartGateway(ctx context.Context, env *Env, options Options) (*Host, *mcpserve.Relay, error) {
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, nil, err
	}
	servers, err = env.withoutGateways(servers)
	if err != nil {
		return nil, nil, err
	}
	options.NoDemoTools = true
	options.Servers.OnDemand = cmp.Or(options.Servers.OnDemand, new(true))
	options.Servers.gateway = env.Version + "+gateway." + rand.Text()
	host, err := NewHost(env, options)
	if err != nil {
		return nil, nil, err
	}
	host.Start(servers)
	go host.followChanges(ctx)
	go host.endIdleWatches(ctx)
	return host, &mcpserve.Relay{Version: env.Version, Self: options.Servers.gateway, Open: host.newGuest}, nil
}

// withoutGateways leaves out the entries that run a gateway, and those that a gateway above this process has.
// The second ends a recursion through a script, whose command does not show what it runs.
func (e *Env) withoutGateways(servers []config.Server) (kept []config.Server, _ error) {
	above := strings.Fields(os.Getenv(process.GatewayVariable))
	all := slices.Clone(above)
	for _, server := range servers {
		id := store.Digest(strings.Join(server.Spec.Command, "\n") + server.Spec.URL)
		switch {
		case slices.Contains(above, id):
		case runsGateway(server.Spec.Command):
			e.Events.Sayf(trace.Note, "%s is the gateway itself, so it is skipped", cmp.Or(server.Spec.Name, "--mcp"))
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

// followChanges reads the lists that servers say have changed, so that no call has to wait for that.
func (h *Host) followChanges(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(refreshEvery):
			h.refresh(ctx)
		}
	}
}

// endIdleWatches ends the subscriptions that no client has any more, which would pile up in a long run.
func (h *Host) endIdleWatches(ctx context.Context) {
	for {
		since := time.Now()
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchIdle):
		}
		for _, server := range h.bridge.Servers() {
			server.UnwatchIdle(ctx, since)
		}
	}
}

func (h *Host) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	h.bridge.Refresh(ctx)
}

package agent

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	gatewayPatience = 5 * time.Second // the longest that one server's start holds up the others' tools
	refreshWait     = 2 * time.Second // the same for a list that it has changed
	refreshEvery    = 250 * time.Millisecond
	watchIdle       = 5 * time.Minute // a client's subscription is polled at least once a minute
)

// Servers starts and stops a host's servers. It is safe for concurrent use.
type Servers struct {
	*shared
	catalogue *Catalogue
	entries   sync.Map // the config.Server of each key

	turns         sync.RWMutex // each turn holds it for reading, so that Restart cuts no call short
	lacksRequired atomic.Bool  // a server that --mcp named did not start
}

// Start starts servers in the background, and announces each when all have settled.
func (s *Servers) Start(servers []config.Server) {
	var specs []serverspec.Spec
	for _, server := range servers {
		specs = append(specs, s.adopt(server))
	}
	s.bridge.Start(specs, s.announce)
}

// adopt notes what an entry says for the guard, and returns what it says for the bridge.
func (s *Servers) adopt(server config.Server) serverspec.Spec {
	settings := guard.Settings{Key: server.Spec.Name, OpenWorld: server.OpenWorld}
	for _, restriction := range server.Restrictions {
		settings.Restrictions = append(settings.Restrictions, guard.Restriction(restriction))
	}
	if server.Spec.Workspace {
		settings.ReadFile = s.env.readWorkspaceFile
	}
	if servesWorkspace(server) {
		s.catalogue.noteWorkspace(server.Spec.Dir)
	}
	s.catalogue.configure(settings)
	s.entries.Store(server.Spec.Name, server)
	server.Spec.OnDemand = s.startsOnDemand(server)
	return s.confined(server)
}

// startsOnDemand lets the entry win over the flag, and the flag over the config file.
func (s *Servers) startsOnDemand(server config.Server) bool {
	flags := s.options.Servers
	return !flags.Live && *cmp.Or(server.OnDemand, flags.OnDemand, &s.env.File.OnDemand)
}

// announce tells the user how a server's start went.
func (s *Servers) announce(server *mcpbridge.Server, err error) {
	listing := server.Listing()
	switch {
	case err != nil && server.Spec.Required:
		s.lacksRequired.Store(true)
		s.env.Events.Report(trace.Error, err)
	case err != nil:
		s.env.Events.Report(trace.Warning, err)
	case listing == nil || s.options.Servers.Quiet:
	case server.Status().State == mcpbridge.Asleep:
		s.env.Events.Sayf(trace.Note, "%s: %s, asleep", server.Name(), textutil.Count(len(listing.OwnTools()), "tool"))
	default:
		s.env.Events.Sayf(trace.Note, "%s: %s", server.Name(), tools.Summary(listing.OwnTools(), 50))
	}
}

// Ready waits for the servers, and fails if one that --mcp named did not start.
func (s *Servers) Ready(ctx context.Context) error {
	if _, err := s.bridge.Listings(ctx); err != nil {
		return err
	}
	if s.lacksRequired.Load() && !s.options.Servers.Watched {
		return ErrReported
	}
	return nil
}

// Restart restarts the servers that are not disabled, once no turn is running. One that fails is reported.
func (s *Servers) Restart(ctx context.Context) error {
	s.turns.Lock()
	defer s.turns.Unlock()
	if _, err := s.bridge.Listings(ctx); err != nil {
		return err
	}
	var restarting sync.WaitGroup
	for _, server := range s.bridge.Servers() {
		if server.Status().State == mcpbridge.Disabled {
			continue
		}
		restarting.Go(func() {
			err := server.Restart(ctx)
			if ctx.Err() == nil {
				s.announce(server, err)
			}
		})
	}
	restarting.Wait()
	return s.settle(ctx)
}

// followChanges reads the lists that servers say have changed, so that no call has to wait for that.
func (s *Servers) followChanges(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(refreshEvery):
			s.refresh(ctx)
		}
	}
}

// endIdleWatches ends the subscriptions that no client has any more, which would pile up in a long run.
func (s *Servers) endIdleWatches(ctx context.Context) {
	for {
		since := time.Now()
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchIdle):
		}
		for _, server := range s.bridge.Servers() {
			server.UnwatchIdle(ctx, since)
		}
	}
}

func (s *Servers) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	s.bridge.Refresh(ctx)
}

// Follow keeps the lists and subscriptions up to date in the background, until ctx ends.
func (s *Servers) Follow(ctx context.Context) {
	go s.followChanges(ctx)
	go s.endIdleWatches(ctx)
}

package agent

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"agentchat/internal/agent/skills"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// A Catalogue is every tool that there is: the servers', as the guard's policy has reviewed them, and the local ones.
type Catalogue struct {
	bridge   *mcpbridge.Bridge
	policy   *guard.Policy
	local    []*tools.Tool
	guidance func() guidance // waits until it has been read
	strict   bool            // a local tool wins over a server's of the same name
	sayOnce  trace.Sink
	remember func(*mcpbridge.Listing, *guard.Receipt)
	folders  sync.Map // those of each server's Spec, by its ID
	isOurs   sync.Map // whether each server is our workspace, by its identity
	// repository waits for what the system prompt says of git. It is nil without the workspace.
	repository atomic.Pointer[func() string]

	mu        sync.Mutex
	settings  map[string]guard.Settings // by config key
	listings  []*mcpbridge.Listing      // what table was made from
	reviewed  map[*mcpbridge.Listing]guard.Reviewed
	served    []servedSkill
	servedSet skills.Set // served, as a chat uses them
	table     *tools.Table
	stale     bool // the rules or the pins have changed since it was made
}

// Table waits for the servers, and returns the tools as they are now. It is the same Table until something changes.
func (c *Catalogue) Table(ctx context.Context) (*tools.Table, error) {
	if _, err := c.bridge.Listings(ctx); err != nil {
		return nil, err
	}
	return c.current(), nil
}

// current is Table without the wait.
func (c *Catalogue) current() *tools.Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	listings := c.bridge.Current() // under the lock, so that a slow caller cannot bring older ones back
	if c.table == nil || c.stale || !slices.Equal(listings, c.listings) {
		c.rebuild(listings)
	}
	return c.table
}

func (c *Catalogue) rebuild(listings []*mcpbridge.Listing) {
	inUse := map[*mcpbridge.Server]bool{}
	for _, listing := range listings {
		inUse[listing.Server] = true
	}
	for _, old := range c.listings {
		if !inUse[old.Server] {
			c.policy.Forget(old.Origin)
		}
	}
	var first, remote []*tools.Tool
	c.served = nil
	all := map[*mcpbridge.Listing]guard.Reviewed{}
	for _, listing := range listings {
		reviewed, known := c.reviewed[listing]
		if !known || c.stale {
			spec := listing.Server.Spec
			settings := c.settings[spec.Name]
			settings.Folders = spec.Folders()
			settings.IsOwn = spec.IsOwnServer()
			c.folders.Store(listing.Origin.ID, settings.Folders)
			c.isOurs.Store(listing.Origin.Identity(), spec.Workspace)
			reviewed = c.policy.ReviewKnown(listing.Origin, settings, forReview(listing), listing.Digest)
			if spec.OnDemand {
				c.remember(listing, reviewed.Receipt)
			}
			if spec.Workspace || settings.IsOwn {
				reviewed.Tools = forModels(reviewed.Tools, settings.Folders)
			}
		}
		all[listing] = reviewed
		reviewed.Tools = c.takeSkills(listing, reviewed.Tools)
		if listing.Server.Spec.Workspace {
			first = append(first, reviewed.Tools...)
		} else {
			remote = append(remote, reviewed.Tools...)
		}
		for _, skipped := range listing.Skipped {
			c.sayOnce.Sayf(trace.Warning, "%s: %s", listing.Origin.Name, skipped)
		}
	}
	table, clashes := tools.Merge(slices.Concat(c.local, c.skillTools()), slices.Concat(first, remote), c.strict)
	// Beside read_file, the tools that we add for resources are noise. A flow can still call them.
	table.Visible = slices.DeleteFunc(table.Visible, func(tool *tools.Tool) bool {
		return tool.Definition == nil && c.isWorkspaceTool(tool)
	})
	for _, clash := range clashes {
		c.sayOnce.Sayf(trace.Warning, "%s", clash)
	}
	c.listings = listings
	c.reviewed = all
	c.table = table
	c.stale = false
}

// isWorkspaceTool reports whether tool is one of those of -w.
func (c *Catalogue) isWorkspaceTool(tool *tools.Tool) bool {
	return tool.Server != nil && c.isWorkspace(tool.Server)
}

// invalidate makes the next Table take in a change of the guard's rules or pins.
func (c *Catalogue) invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale = true
}

// configure notes what the user's config says about a server.
func (c *Catalogue) configure(settings guard.Settings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings[settings.Key] = settings
}

// isOpenWorld reports whether a server's resources and prompts may hold outside text.
func (c *Catalogue) isOpenWorld(listing *mcpbridge.Listing) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if override := c.settings[listing.Server.Spec.Name].OpenWorld; override != nil {
		return *override
	}
	return listing.OpenWorld()
}

// ToolNames returns the names of the tools as they last were, without waiting.
func (c *Catalogue) ToolNames() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.table == nil {
		return nil
	}
	for _, tool := range c.table.Visible {
		names = append(names, tool.Name)
	}
	return names
}

// An instruction is what one server tells the model.
type instruction struct {
	from *tools.Server
	text string
}

// instructions returns those of the servers in the last Table.
func (c *Catalogue) instructions() (all []instruction) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, listing := range c.listings {
		if text := c.reviewed[listing].Instructions; text != "" {
			all = append(all, instruction{listing.Origin, text})
		}
	}
	return all
}

// foldersOf returns where a server may start a relative path.
func (c *Catalogue) foldersOf(server *tools.Server) []string {
	stored, _ := c.folders.Load(server.ID)
	folders, _ := stored.([]string)
	return folders
}

func (c *Catalogue) isWorkspace(server *tools.Server) bool {
	stored, _ := c.isOurs.Load(server.Identity())
	return stored == true
}

// Tools waits for the servers, and returns the tools that a model may be offered.
func (c *Catalogue) Tools(ctx context.Context) ([]*tools.Tool, error) {
	table, err := c.Table(ctx)
	if err != nil {
		return nil, err
	}
	return table.Visible, nil
}

// HasDemoTools reports whether the local demo tools are in use.
func (c *Catalogue) HasDemoTools() bool { return len(c.local) > 0 }

// IsHidden reports whether one of a server's tools is kept from the model.
func (c *Catalogue) IsHidden(ctx context.Context, tool *tools.Tool) bool {
	table, err := c.Table(ctx)
	if err != nil {
		return false
	}
	reviewed, err := table.Find(tool.Name)
	return err == nil && reviewed.Hidden
}

// Skills returns the skills that the model and the user can load.
func (c *Catalogue) Skills() skills.Set { return slices.Concat(c.guidance().skills, c.servedSkills()) }

// workspace returns the listing of the server of -w, or nil.
func (c *Catalogue) workspace() *mcpbridge.Listing {
	for _, listing := range c.bridge.Current() {
		if listing.Server.Spec.Workspace {
			return listing
		}
	}
	return nil
}

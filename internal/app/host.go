package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pkg/browser"

	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/serverspec"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	"agentchat/internal/trace"
)

// A Host is the servers, behind their guard, and the local tools.
type Host struct {
	*Env
	Bridge  *mcpbridge.Bridge
	Guard   *guard.Guard
	options Options
	local   []*tools.Tool
	wireLog *os.File
	Caller  *tools.Caller

	mu       sync.Mutex
	settings map[string]guard.Settings // by config key
	listings []*mcpbridge.Listing      // what table was made from
	guarded  map[*mcpbridge.Listing]guard.Guarded
	table    *tools.Table
	warned   map[string]bool
	missing  bool // a required server did not start
}

// Hooks are what a Host needs from the session that it serves. Each may be nil.
type Hooks struct {
	Transcript func() string
	Sample     func(context.Context, *tools.Server, tools.Sampling) (text, model string, err error)
}

// NewHost checks the options. No server runs until Start.
func NewHost(env *Env, options Options, hooks Hooks) (h *Host, err error) {
	h = &Host{Env: env, options: options, settings: map[string]guard.Settings{}, warned: map[string]bool{}}
	h.options.Guard.Strict = options.Guard.Strict || env.isOn("AGENT_GUARD_MCP_STRICT")
	if err := options.Servers.checkSandbox(); err != nil {
		return nil, err
	}
	h.Guard, err = env.newGuard(options.Guard)
	if err != nil {
		return nil, err
	}
	if !options.NoDemoTools {
		desk, err := demo.New(demo.Options{KB: options.KB, Tickets: env.Paths.Tickets()})
		if err != nil {
			return nil, err
		}
		h.local = desk.Tools()
		if hooks.Transcript != nil {
			h.local = append(h.local, desk.Escalate(hooks.Transcript))
		}
	}
	h.local = h.keyless(h.local)
	h.Caller = &tools.Caller{Events: env.Events, Ask: env.Ask, Sample: hooks.Sample}
	bridge := &mcpbridge.Options{
		Version: env.Version, Events: env.Events, Ask: env.Ask, Sampling: hooks.Sample != nil,
		StartTimeout: options.Servers.StartTimeout, ToolTimeout: options.Servers.ToolTimeout,
		CacheDir: env.Paths.Cache(), MediaDir: env.Paths.Media(), TokenDir: env.Paths.Tokens(),
	}
	if env.Ask != nil {
		bridge.Browse = browse
		bridge.LoginOnDemand = !options.Servers.Background
	}
	for _, dir := range options.Servers.Roots {
		root, err := filepath.Abs(dir)
		if info, statErr := os.Stat(root); err != nil || statErr != nil || !info.IsDir() {
			return nil, fault.Usage(fmt.Errorf("--root %s is not a folder", dir), "check the path")
		}
		bridge.Roots = append(bridge.Roots, root)
	}
	if path := options.Servers.WireLog; path != "" {
		h.wireLog, err = OpenWireLog(path)
		if err != nil {
			return nil, err
		}
		bridge.Wire = func(line string) { _, _ = h.wireLog.WriteString(h.Guard.Redact(line) + "\n") }
	}
	h.Bridge = mcpbridge.New(bridge)
	return h, nil
}

// OpenWireLog opens the file that --wire-log names.
func OpenWireLog(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot write the wire log: %w", err), "check the path given to --wire-log")
	}
	return file, nil
}

func browse(url string) error {
	browser.Stdout = nil
	browser.Stderr = nil // the terminal is ours
	return browser.OpenURL(url)
}

// Start starts servers in the background, and announces each when all have settled.
func (h *Host) Start(servers []config.Server) { h.Bridge.Start(h.specs(servers), h.Announce) }

// specs notes what the entries say for the guard, and returns what they say for the bridge.
func (h *Host) specs(servers []config.Server) []serverspec.Spec {
	specs := make([]serverspec.Spec, len(servers))
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, server := range servers {
		specs[i] = h.confined(server)
		h.settings[server.Name] = guard.Settings{Key: server.Name, OpenWorld: server.OpenWorld}
	}
	return specs
}

// Announce tells the user how a server's start went.
func (h *Host) Announce(server *mcpbridge.Server, err error) {
	listing := server.Listing()
	switch {
	case err != nil && server.Spec.Required:
		h.mu.Lock()
		h.missing = true
		h.mu.Unlock()
		h.Events.Report(trace.Error, err)
	case err != nil:
		h.Events.Report(trace.Warning, err)
	case listing != nil && !h.options.Servers.Quiet:
		h.Events.Sayf(trace.Note, "%s: %s", server.Name(), listing.Summary(300))
	}
}

// ErrReported is a failure that the user has already been told about.
var ErrReported = errors.New("reported")

// Ready waits for the servers, and fails if one that --mcp named did not start.
func (h *Host) Ready(ctx context.Context) error {
	if _, err := h.Bridge.Listings(ctx); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.missing {
		return ErrReported
	}
	return nil
}

// Table returns the tools as they are now: guarded and merged. It is the same Table until something changes.
func (h *Host) Table(ctx context.Context) (*tools.Table, error) {
	listings, err := h.Bridge.Listings(ctx)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.table != nil && slices.Equal(listings, h.listings) {
		return h.table, nil
	}
	for _, old := range h.listings {
		if old.Server.Listing() == nil {
			h.Guard.Forget(old.Origin)
		}
	}
	var remote []*tools.Tool
	var warnings []string
	guarded := map[*mcpbridge.Listing]guard.Guarded{}
	for _, listing := range listings {
		wrapped, known := h.guarded[listing]
		if !known {
			wrapped = h.Guard.Wrap(listing.Origin, h.settings[listing.Server.Spec.Name], h.withCaller(listing.Tools))
		}
		guarded[listing] = wrapped
		remote = append(remote, wrapped.Tools...)
		for _, skipped := range listing.Skipped {
			warnings = append(warnings, listing.Origin.Name+": "+skipped)
		}
	}
	table, clashes := tools.Merge(h.local, remote, h.options.Guard.Strict)
	for _, warning := range append(warnings, clashes...) {
		h.sayOnce(trace.Warning, warning)
	}
	h.listings = listings
	h.guarded = guarded
	h.table = table
	return table, nil
}

// withCaller returns tools whose calls are made for the host's one conversation.
func (h *Host) withCaller(remote []*tools.Tool) (wrapped []*tools.Tool) {
	for _, inner := range remote {
		tool := *inner
		tool.Run = func(ctx context.Context, call tools.Call) tools.Result {
			call.Caller = h.Caller
			return inner.Run(ctx, call)
		}
		wrapped = append(wrapped, &tool)
	}
	return wrapped
}

// Rewrap makes the next Table take in a change of the guard's rules or pins.
func (h *Host) Rewrap() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.table = nil
	h.guarded = nil
}

// instructions returns what the servers of the last Table tell the model.
func (h *Host) instructions() string {
	const each, together = 2000, 6000
	h.mu.Lock()
	defer h.mu.Unlock()
	speaking := slices.DeleteFunc(slices.Clone(h.listings), func(l *mcpbridge.Listing) bool { return h.guarded[l].Instructions == "" })
	var out strings.Builder
	for _, listing := range speaking {
		fmt.Fprintf(&out, "\n\nThe server %s says about its own tools:\n%s", listing.Origin.Name, textutil.Clip(h.guarded[listing].Instructions, min(each, together/len(speaking))))
	}
	return out.String()
}

// Outcome turns a success into a failure if --fail-on-refusal says so.
func (h *Host) Outcome(err error) error {
	if err == nil && h.options.Guard.FailOnRefusal && h.Guard.Refused() {
		return fault.WithHint(errors.New("the guard refused a call or withheld a tool"), "the 🛡 lines say which; --fail-on-refusal makes that a failure")
	}
	return err
}

// Close stops the servers.
func (h *Host) Close() {
	h.Bridge.Close()
	if h.wireLog != nil {
		_ = h.wireLog.Close()
	}
}

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/pkg/browser"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	"agentchat/internal/trace"
)

// A Host is what all conversations share: the servers, the guard's policy, and the tools that come of both.
// It is safe for concurrent use.
type Host struct {
	env       *Env
	options   Options
	bridge    *mcpbridge.Bridge
	policy    *guard.Policy
	catalogue *catalogue
	sayOnce   trace.Sink // for what holds for many servers
	wireLog   *os.File
	entries   sync.Map // the config.Server of each key

	turns         sync.RWMutex // each turn holds it for reading, so that RestartServers cuts no call short
	lacksRequired atomic.Bool  // a server that --mcp named did not start
}

// ErrReported is a failure that the user has already been told about.
var ErrReported = errors.New("reported")

// StartHost starts the servers that the options and the user's files name, in the background.
func StartHost(ctx context.Context, env *Env, options Options) (*Host, error) {
	servers, err := env.Servers(ctx, options.Servers)
	if err != nil {
		return nil, err
	}
	h, err := NewHost(env, options)
	if err != nil {
		return nil, err
	}
	h.Start(servers)
	return h, nil
}

// NewHost checks the options. No server runs until Start.
func NewHost(env *Env, options Options) (*Host, error) {
	if err := options.Servers.checkSandbox(); err != nil {
		return nil, err
	}
	policy, err := env.newPolicy(options.Guard, options.Servers.Roots)
	if err != nil {
		return nil, err
	}
	local, err := localTools(env, options)
	if err != nil {
		return nil, err
	}
	h := &Host{env: env, options: options, policy: policy, sayOnce: env.Events.Once()}
	h.bridge, err = h.newBridge()
	if err != nil {
		return nil, err
	}
	h.catalogue = &catalogue{
		bridge:   h.bridge,
		policy:   policy,
		local:    local,
		guidance: noGuidance,
		strict:   options.Guard.Strict || env.isOn("AGENT_GUARD_MCP_STRICT"),
		sayOnce:  h.sayOnce,
		remember: h.remember,
		settings: map[string]guard.Settings{},
	}
	return h, nil
}

func localTools(env *Env, options Options) ([]*tools.Tool, error) {
	// --kb asks for them, and a flag wins over the config file.
	configuredOff := env.File.DemoTools != nil && !*env.File.DemoTools && options.KB == ""
	replaced := env.usesWorkspace(options.Servers) && options.KB == ""
	if options.NoDemoTools || configuredOff || replaced {
		return nil, nil
	}
	samples, err := demo.New(demo.Options{KB: options.KB, Tickets: env.Paths.Tickets()})
	if err != nil {
		return nil, err
	}
	local := samples.Local()
	for _, tool := range local {
		tool.Sample = options.KB == ""
	}
	return local, nil
}

// HasDemoTools reports whether the local demo tools are in use.
func (h *Host) HasDemoTools() bool { return len(h.catalogue.local) > 0 }

func (h *Host) newBridge() (*mcpbridge.Bridge, error) {
	flags := h.options.Servers
	canConsent := h.env.Ask != nil || len(h.options.Guard.AllowSampling) > 0 || flags.suite.AnswersSampling()
	options := &mcpbridge.Options{
		Version:      h.env.Version,
		Events:       h.env.Events,
		Ask:          h.env.Ask,
		Sampling:     flags.Sampling && canConsent,
		StartTimeout: flags.StartTimeout,
		ToolTimeout:  flags.ToolTimeout,
		Protocol:     flags.Protocol,
		LogLevel:     flags.LogLevel,
		CacheDir:     h.env.Paths.Cache(),
		MediaDir:     h.env.Paths.Media(),
		WasAccepted:  h.policy.WasAccepted,
		Woken:        h.reviewWoken,
		TokenDir:     h.env.Paths.Tokens(),
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	if h.env.Ask != nil {
		options.Browse = browse
		options.LoginOnDemand = !flags.Background
	}
	if flags.gateway != "" {
		options.Instance = flags.gateway
		options.Sampling = true // each client's host asks for the consent
		options.MediaDir = ""   // images are passed on, not saved
		options.Patience = gatewayPatience
	}
	for _, dir := range flags.Roots {
		root, err := filepath.Abs(dir)
		if err != nil || !isFolder(root) {
			return nil, fault.Usage(fmt.Errorf("--root %s is not a folder", dir), "check the path")
		}
		options.Roots = append(options.Roots, root)
	}
	if flags.WireLog != "" {
		log, err := OpenWireLog(flags.WireLog)
		if err != nil {
			return nil, err
		}
		h.wireLog = log
		options.Wire = func(line string) { _, _ = log.WriteString(h.env.Secrets.Text(line) + "\n") }
	}
	return mcpbridge.New(options), nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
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
	// The terminal is ours.
	browser.Stdout = nil
	browser.Stderr = nil
	return browser.OpenURL(url)
}

// Start starts servers in the background, and announces each when all have settled.
func (h *Host) Start(servers []config.Server) {
	var specs []serverspec.Spec
	for _, server := range servers {
		specs = append(specs, h.adopt(server))
	}
	h.bridge.Start(specs, h.announce)
}

// adopt notes what an entry says for the guard, and returns what it says for the bridge.
func (h *Host) adopt(server config.Server) serverspec.Spec {
	settings := guard.Settings{Key: server.Spec.Name, OpenWorld: server.OpenWorld}
	for _, restriction := range server.Restrictions {
		settings.Restrictions = append(settings.Restrictions, guard.Restriction(restriction))
	}
	if server.Spec.Workspace {
		settings.ReadFile = h.readWorkspaceFile
	}
	h.catalogue.configure(settings)
	h.entries.Store(server.Spec.Name, server)
	server.Spec.OnDemand = h.startsOnDemand(server)
	return h.confined(server)
}

// startsOnDemand lets the entry win over the flag, and the flag over the config file.
func (h *Host) startsOnDemand(server config.Server) bool {
	flags := h.options.Servers
	return !flags.Live && *cmp.Or(server.OnDemand, flags.OnDemand, &h.env.File.OnDemand)
}

// announce tells the user how a server's start went.
func (h *Host) announce(server *mcpbridge.Server, err error) {
	listing := server.Listing()
	switch {
	case err != nil && server.Spec.Required:
		h.lacksRequired.Store(true)
		h.env.Events.Report(trace.Error, err)
	case err != nil:
		h.env.Events.Report(trace.Warning, err)
	case listing == nil || h.options.Servers.Quiet:
	case server.Status().State == mcpbridge.Asleep:
		h.env.Events.Sayf(trace.Note, "%s: %s, asleep", server.Name(), textutil.Count(len(listing.OwnTools()), "tool"))
	default:
		h.env.Events.Sayf(trace.Note, "%s: %s", server.Name(), tools.Summary(listing.OwnTools(), 300))
	}
}

// Ready waits for the servers, and fails if one that --mcp named did not start.
func (h *Host) Ready(ctx context.Context) error {
	if _, err := h.bridge.Listings(ctx); err != nil {
		return err
	}
	if h.lacksRequired.Load() && !h.options.Servers.Watched {
		return ErrReported
	}
	return nil
}

// Tools waits for the servers, and returns the tools that a model may be offered.
func (h *Host) Tools(ctx context.Context) ([]*tools.Tool, error) {
	table, err := h.catalogue.Table(ctx)
	if err != nil {
		return nil, err
	}
	return table.Visible, nil
}

// ToolNames returns the names of the tools as they last were, without waiting.
func (h *Host) ToolNames() []string { return h.catalogue.names() }

// Close stops the servers.
func (h *Host) Close() {
	h.rememberOthers()
	h.bridge.Close()
	if h.wireLog != nil {
		_ = h.wireLog.Close()
	}
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pkg/browser"

	"agentchat/internal/agent/chat"
	"agentchat/internal/base/fault"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/tools/demo"
	"agentchat/internal/trace"
)

// A Host is what all conversations share: the servers, the guard's policy, and the tools that come of both.
// It is safe for concurrent use.
type Host struct {
	*shared
	Servers   *Servers
	Catalogue *Catalogue
	wireLog   *os.File
}

// shared is what the parts of a host have in common.
type shared struct {
	env     *Env
	options Options
	bridge  *mcpbridge.Bridge
	policy  *guard.Policy
	sayOnce trace.Sink // for what holds for many servers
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
	h.Servers.Start(servers)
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
	h := &Host{shared: &shared{env: env, options: options, policy: policy, sayOnce: env.Events.Once()}}
	h.bridge, err = h.newBridge()
	if err != nil {
		return nil, err
	}
	h.Catalogue = &Catalogue{
		bridge:   h.bridge,
		policy:   policy,
		local:    local,
		guidance: noGuidance,
		strict:   options.Guard.Strict || env.isOn("AGENT_GUARD_MCP_STRICT"),
		sayOnce:  h.sayOnce,
		remember: h.remember,
		settings: map[string]guard.Settings{},
	}
	h.Servers = &Servers{shared: h.shared, catalogue: h.Catalogue}
	return h, nil
}

func localTools(env *Env, options Options) ([]*tools.Tool, error) {
	// --kb asks for them, and a flag wins over the config file.
	configuredOff := env.File.DemoTools != nil && !*env.File.DemoTools && options.KB == ""
	replaced := env.UsesWorkspace(options.Servers) && options.KB == ""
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

func (h *Host) newBridge() (*mcpbridge.Bridge, error) {
	flags := h.options.Servers
	canConsent := h.env.Ask != nil || len(h.options.Guard.AllowSampling) > 0 || flags.AnswersSampling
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
	if flags.Gateway != "" {
		options.Instance = flags.Gateway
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

// RemoveOrphans removes the held results that killed processes have left in the temporary folder.
func RemoveOrphans() { chat.RemoveOrphans() }

// Close stops the servers.
func (h *Host) Close() {
	h.rememberOthers()
	h.bridge.Close()
	if h.wireLog != nil {
		_ = h.wireLog.Close()
	}
}

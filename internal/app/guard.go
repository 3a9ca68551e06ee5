package app

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/guard"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// newGuard joins the guard's flags, its variables and the rules of the config file.
// From then on, e's events pass through the guard, which takes the API key out of them.
func (e *Env) newGuard(flags GuardOptions) (*guard.Guard, error) {
	options := guard.Options{
		Allowlist: e.list("AGENT_GUARD_ALLOWLIST"), Cross: flags.AllowCross,
		Yes: flags.Yes, Mask: flags.Mask || e.isOn("AGENT_GUARD_PII"),
		AuditFile: e.Paths.Audit(), Events: func(event trace.Event) { e.Events(event) }, Ask: e.Ask,
		Keep: func(rule guard.Rule) error { return config.AddRule(e.File.Path, rule) },
	}
	if !flags.NoPin {
		options.PinDir = e.Paths.Pins()
	}
	for i, raw := range e.File.Rules {
		rule, err := guard.ParseRule(raw)
		if err != nil {
			return nil, fault.Usage(fmt.Errorf("%s: rule %d: %w", e.File.Path, i+1, err), `a rule looks like {"action": "allow", "tool": "write_file", "when": {"path": {"under": "~/notes"}}}`)
		}
		options.Rules = append(options.Rules, rule)
	}
	add := func(action guard.Action, flag string, globs []string) {
		for _, glob := range globs {
			options.Rules = append(options.Rules, guard.Rule{Action: action, Tool: strings.TrimSpace(glob), Flag: flag})
		}
	}
	add(guard.Deny, "--deny", flags.Deny)
	add(guard.Ask, "--ask", flags.Ask)
	add(guard.Ask, "AGENT_GUARD_CONFIRM", e.list("AGENT_GUARD_CONFIRM"))
	add(guard.Allow, "--allow", flags.Allow)
	g, err := guard.New(options)
	if err != nil {
		return nil, err
	}
	// Even a command that asks no model keeps the keys out of its output and logs.
	key, _ := e.Folder.Getenv("OPENAI_API_KEY")
	protectKey(g, key)
	for _, settings := range append(slices.Collect(maps.Values(e.File.Profiles)), e.File.Model) {
		protectKey(g, settings.APIKey)
		protectKey(g, os.Getenv(settings.APIKeyEnv))
	}
	show := e.Events
	e.Events = func(event trace.Event) {
		event.Text = g.Redact(event.Text)
		event.Hint = g.Redact(event.Hint)
		if event.Arguments != nil {
			event.Arguments = json.RawMessage(g.Redact(string(event.Arguments)))
		}
		show(event)
	}
	return g, nil
}

// protectKey leaves out the dummy keys that local endpoints are given, such as "anything", which would match ordinary text.
func protectKey(g *guard.Guard, key string) {
	if len(key) >= 16 || strings.HasPrefix(key, "sk-") || strings.ContainsAny(key, "0123456789") {
		g.Protect(key)
	}
}

// keyless keeps the API key out of what local tools store and return. No rule applies to them.
func (h *Host) keyless(local []*tools.Tool) (wrapped []*tools.Tool) {
	for _, inner := range local {
		tool := *inner
		tool.Run = func(ctx context.Context, made tools.Call) tools.Result {
			args := made.Args
			return h.Guard.RedactResult(inner.Run(ctx, tools.Call{Args: h.Guard.RedactArguments(args)}))
		}
		wrapped = append(wrapped, &tool)
	}
	return wrapped
}

func (e *Env) list(variable string) []string {
	value, _ := e.Folder.Getenv(variable)
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

func (e *Env) isOn(variable string) bool {
	value, _ := e.Folder.Getenv(variable)
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// Revoke removes the entry at position i of the guard's Standing, from the config file too.
func (h *Host) Revoke(i int) error {
	return h.Guard.Revoke(i, func(rule guard.Rule) error {
		return config.RemoveRule(h.File.Path, func(raw json.RawMessage) bool {
			stored, err := guard.ParseRule(raw)
			return err == nil && stored.String() == rule.String()
		})
	})
}

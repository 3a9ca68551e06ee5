package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/guard"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

// newPolicy joins the guard's flags, its variables and the rules of the config file.
func (e *Env) newPolicy(flags GuardOptions, roots []string) (*guard.Policy, error) {
	rules, err := e.rules(flags)
	if err != nil {
		return nil, err
	}
	options := guard.Options{
		Rules:      rules,
		Allowlist:  e.allowlist(flags),
		Cross:      flags.AllowCross,
		Yes:        flags.Yes,
		Auto:       flags.Auto,
		Mask:       flags.Mask || e.isOn("AGENT_GUARD_PII"),
		ReceiptDir: filepath.Join(filepath.Dir(e.Paths.Audit()), "receipts"),
		AuditFile:  e.Paths.Audit(),
		Approvals:  guard.Approvals{Dir: e.Paths.Approvals()},
		Paths:      e.sensitivePaths(),
		Folders:    e.rootFolders(roots),
		Events:     e.Events,
		Secrets:    e.Secrets,
		SaveRule:   func(rule guard.Rule) error { return config.AddRule(e.File.Path, rule) },
	}
	if !flags.NoPin {
		options.PinDir = e.Paths.Pins()
	}
	return guard.NewPolicy(options)
}

func (e *Env) sensitivePaths() sensitive.Paths {
	return sensitive.New(append(e.Paths.Written(), e.File.Path)...)
}

// rootFolders returns the working folder and those of --root.
func (e *Env) rootFolders(roots []string) []string {
	folders := []string{e.Folder.Dir}
	for _, root := range roots {
		if absolute, err := filepath.Abs(root); err == nil {
			folders = append(folders, absolute)
		}
	}
	return folders
}

func (e *Env) rules(flags GuardOptions) (rules []guard.Rule, _ error) {
	for i, raw := range e.File.Rules {
		rule, err := guard.ParseRule(raw)
		if err != nil {
			return nil, fault.Usage(fmt.Errorf("%s: rule %d: %w", e.File.Path, i+1, err),
				`a rule looks like {"action": "allow", "tool": "write_file", "when": {"path": {"under": "~/notes"}}}`)
		}
		rules = append(rules, rule)
	}
	add := func(action guard.Action, flag string, globs []string) {
		for _, glob := range globs {
			rules = append(rules, guard.Rule{Action: action, Tool: strings.TrimSpace(glob), Flag: flag})
		}
	}
	add(guard.Deny, "--deny", flags.Deny)
	add(guard.Ask, "--ask", flags.Ask)
	add(guard.Ask, "AGENT_GUARD_CONFIRM", e.list("AGENT_GUARD_CONFIRM"))
	add(guard.Allow, "--allow", flags.Allow)
	return rules, nil
}

// SplitRules splits the value of --allow, --ask or --deny at the commas that stand outside a command's pattern.
func SplitRules(list string) []string { return guard.SplitRules(list) }

func (h *Host) removeRule(rule guard.Rule) error {
	if rule.Flag == "" {
		err := config.RemoveRule(h.env.File.Path, func(raw json.RawMessage) bool {
			stored, err := guard.ParseRule(raw)
			return err == nil && stored.String() == rule.String()
		})
		if err != nil {
			return err
		}
	}
	h.policy.RemoveRule(rule)
	h.Catalogue.invalidate()
	return nil
}

// ReviewChanges puts each change of a pinned definition to the user, or with acceptAll accepts it.
// A change that no question displays is passed to show.
func (h *Host) ReviewChanges(ctx context.Context, acceptAll bool, show func(string)) (found, accepted int, err error) {
	if _, err := h.Catalogue.Table(ctx); err != nil {
		return 0, 0, err
	}
	defer h.Catalogue.invalidate()
	changes := h.policy.Changes()
	for _, change := range changes {
		text := change.Title + ":\n" + change.Diff()
		if acceptAll || h.env.Ask == nil {
			show(textutil.Visible(text))
		}
		agreed := acceptAll || h.env.Ask.Confirm(ctx, text, "Accept it?")
		if agreed && h.policy.Accept(change) {
			accepted++
		}
	}
	return len(changes), accepted, cmp.Or(ctx.Err(), h.policy.CheckPins())
}

// Permissions are the rules, and what the user has consented to in one chat.
type Permissions struct{ *scope }

// Auto reports whether the workspace's edits and commands run with no question.
func (p *Permissions) Auto() bool { return p.guard.Auto() }

// SetAuto turns auto mode on or off.
func (p *Permissions) SetAuto(on bool) error {
	if on && !p.host.env.UsesWorkspace(p.host.options.Servers) {
		return fault.WithHint(errors.New("auto mode needs a workspace"), "start agentchat with -w")
	}
	p.guard.SetAuto(on)
	return nil
}

// List lists the rules, and then what the user has consented to in this chat.
func (p *Permissions) List() (lines []string) {
	for _, rule := range p.host.policy.Rules() {
		lines = append(lines, rule.String())
	}
	for _, consent := range p.guard.Consents() {
		lines = append(lines, "in this chat: "+consent)
	}
	return lines
}

// Revoke removes entry n of List, counting from 1. A rule of the config file is removed from the file too.
func (p *Permissions) Revoke(n int) error {
	rules := p.host.policy.Rules()
	switch {
	case n < 1 || n > len(rules)+len(p.guard.Consents()):
		return fault.WithHint(fmt.Errorf("there is no entry %d", n), "/guard lists them")
	case n > len(rules):
		p.guard.Revoke(n - 1 - len(rules))
		return nil
	}
	return p.host.removeRule(rules[n-1])
}

// Outcome turns a success into a failure if --fail-on-refusal says so.
func (p *Permissions) Outcome(err error) error {
	refused := p.guard.HasRefused() || p.host.policy.HasWithheld()
	if err == nil && refused && p.host.options.Guard.FailOnRefusal {
		return fault.WithHint(errors.New("the guard refused a call or withheld a tool"),
			"the 🛡 lines say which; --fail-on-refusal makes that a failure")
	}
	return err
}

// Resume takes up the consents that notes hold, for a conversation that keeps them outside a chat. New notes go to
// save. flagged are the results that the scan had a hit in, without which resuming would lift a suspension.
func (p *Permissions) Resume(notes []json.RawMessage, save func(json.RawMessage), flagged []json.RawMessage) {
	p.guard.Begin(notes, save)
	for _, result := range flagged {
		p.guard.Rescan("a result from before the run was resumed", tools.Result{Structured: result})
	}
}

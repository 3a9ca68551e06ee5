package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/base/textutil"
	"agentchat/internal/config"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

func doctorCommand(s streams) *cobra.Command {
	d := &doctor{invocation: &invocation{streams: s}}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the settings, the model, the servers and the sandbox",
		Long: `Check the settings, the model, the servers and the sandbox, and say how to fix what is wrong.

It sends the model one small request, and prints no secret. A failed check is exit 1.`,
		Example: "  agentchat doctor\n  agentchat doctor --provider ollama --mcp \"agentchat serve-mcp\"",
		Args:    cobra.NoArgs,
		RunE:    d.invocation.runE(d.examine),
	}
	modelFlags(cmd.Flags(), &d.invocation.options)
	serverFlags(cmd.Flags(), &d.invocation.options)
	return cmd
}

const hiddenMark = "[hidden]"

type doctor struct {
	invocation *invocation
	secrets    redact.Redactor // more than the API key, since a report may be pasted anywhere
	failed     int
}

func (d *doctor) examine(ctx context.Context, _ []string) error {
	defer d.invocation.terminal.Screen.Busy("checking")()
	d.say("·", "config file", d.invocation.env.Paths.Config())
	given := d.invocation.options.Model
	settings, err := d.invocation.env.Settings(ctx, given.Settings, given.Profile)
	d.showSettings(settings)
	if err == nil && settings.Model.BaseURL == "" {
		err = agent.ErrNoModel
	}
	if err != nil {
		d.report("settings", "", err)
	} else {
		d.checkModel(ctx, settings)
	}
	d.checkServers(ctx)
	if enforced, err := sandbox.Describe(); err != nil { // most people never ask for it, so this is no failure
		d.say("·", "sandbox", fault.Explain(err))
	} else {
		d.report("sandbox", enforced, nil)
	}
	if err := sandbox.CanConfine(); err != nil {
		d.say("·", "commands", fault.Explain(err))
	} else {
		d.report("commands", "--auto can confine them", nil)
	}
	if d.failed > 0 {
		return fmt.Errorf("%s failed", textutil.Count(d.failed, "check"))
	}
	return ctx.Err()
}

func (d *doctor) showSettings(settings config.Resolved) {
	d.secrets.Add(hiddenMark, settings.Model.APIKey)
	for _, value := range settings.Model.Headers {
		d.secrets.Add(hiddenMark, value)
	}
	if base, err := url.Parse(settings.Model.BaseURL); err == nil {
		password, _ := base.User.Password()
		d.secrets.Add(hiddenMark, password, base.RawQuery)
	}
	d.secrets.Add(hiddenMark, redact.URLSecrets(settings.Model.BaseURL)...)
	shown := map[string]string{"base URL": settings.Model.BaseURL, "model": settings.Model.Name, "API key": "set"}
	shown["context window"] = textutil.Count(settings.Model.ContextWindow, "token")
	for name, on := range map[string]*bool{
		"text calls":        settings.Model.TextCalls,
		"constrained calls": settings.Model.ConstrainedCalls,
	} {
		if on != nil && !*on {
			shown[name] = "off"
		}
	}
	for _, name := range []string{"base URL", "model", "API key"} {
		if settings.Sources[name] == "" {
			d.say("·", name, "not set")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Sources)) {
		if source := settings.Sources[name]; source != "" {
			d.say("·", name, cmp.Or(shown[name], "set")+", from "+source)
		}
	}
}

func (d *doctor) checkModel(ctx context.Context, settings config.Resolved) {
	began := time.Now()
	probe, err := d.invocation.env.ProbeModel(ctx, settings, d.invocation.options.Model)
	d.report("endpoint", fmt.Sprintf("%s answered in %.1f s", probe.Name, time.Since(began).Seconds()), err)
	if err != nil {
		return
	}
	if probe.Window > 0 {
		d.say("·", "window", fmt.Sprintf("%d tokens, as the endpoint tells it", probe.Window))
	}
	if len(probe.Reply.Calls) == 0 {
		said := textutil.Brief(probe.Reply.Text, 100)
		err = fault.WithHint(fmt.Errorf("the model did not call the tool that it was asked to use; it said: %s", said),
			"use a model that can call tools, turn on the server's tool parser (llama.cpp: --jinja), "+
				"or try --tool-choice required")
	}
	d.report("tool calls", "the model called the tool that it was asked to use", err)
}

func (d *doctor) checkServers(ctx context.Context) {
	quiet := *d.invocation.env // each start is reported below, once
	quiet.Events = trace.Discard
	d.invocation.options.NoDemoTools = true
	d.invocation.options.Guard.NoPin = true
	host, err := agent.NewHost(&quiet, d.invocation.options)
	if err != nil {
		d.report("servers", "", err)
		return
	}
	defer host.Close()
	servers, err := d.invocation.env.Servers(ctx, d.invocation.options.Servers)
	if err != nil || len(servers) == 0 {
		d.report("servers", "none is configured", err)
		return
	}
	for _, server := range servers {
		d.secrets.Add(hiddenMark, server.Spec.Secrets()...)
	}
	host.Servers.Start(servers)
	if errors.Is(host.Servers.Ready(ctx), context.Canceled) {
		return
	}
	for _, server := range host.Servers.List() {
		state := string(server.State)
		if server.InUse {
			summary := tools.Summary(server.Tools, 60)
			state = fmt.Sprintf("started in %.1f s with %s", server.StartTime.Seconds(), summary)
		}
		if server.State == mcpbridge.Asleep {
			state = "asleep, with " + tools.Summary(server.Tools, 60) + "; `agentchat mcp check` starts it"
		}
		d.report("server "+server.Label, state, server.Err)
	}
}

func (d *doctor) report(what, fine string, err error) {
	if err == nil {
		d.say("✓", what, fine)
		return
	}
	d.failed++
	d.say("✗", what, err.Error()+"\nfix: "+cmp.Or(fault.Hint(err), "see the message above"))
}

func (d *doctor) say(mark, what, text string) {
	line := fmt.Sprintf("%s %s: %s", mark, what, strings.ReplaceAll(text, "\n", "\n    "))
	d.invocation.terminal.Screen.Print("%s", d.secrets.Text(line))
}

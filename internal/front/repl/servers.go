package repl

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// serverCommands are about servers, their tools and their guard.
type serverCommands struct {
	voice
	Host         *agent.Host
	Conversation *agent.Conversation
}

func (c serverCommands) tools(ctx context.Context, _ string) error {
	all, err := c.Host.Catalogue.Tools(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, tool := range all {
		rows = append(rows, []string{tool.Name, tool.Origin(), tool.Effect(), textutil.Brief(tool.Description, 60)})
	}
	c.list(rows, "there are no tools; add a server with /mcp add COMMAND")
	return nil
}

func (c serverCommands) call(ctx context.Context, line string) error {
	name, args, _ := strings.Cut(line, " ")
	if name == "" {
		return errors.New(`name a tool: /call TOOL {"name": "value"}`)
	}
	result, err := c.Conversation.Call(ctx, name, args)
	if err != nil {
		return err
	}
	if result.Failed {
		return errors.New(result.String())
	}
	result.Structured = []byte(rawjson.Indent(result.Structured))
	c.screen.Print("%s", strings.TrimSpace(result.String()))
	return nil
}

func (c serverCommands) resources(ctx context.Context, _ string) error {
	all, err := c.Host.Catalogue.Resources(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, resource := range all {
		rows = append(rows, []string{"@" + resource.URI, resource.Server, textutil.Brief(resource.Name, 60)})
	}
	c.list(rows, "no server has resources")
	return nil
}

func (c serverCommands) completeMCP(earlier []string) (candidates []string) {
	switch len(earlier) {
	case 0:
		return []string{"add", "disable", "enable", "login", "reload"}
	case 1:
		for _, server := range c.Host.Servers.List() {
			candidates = append(candidates, server.Name)
		}
	}
	return candidates
}

func (c serverCommands) mcp(ctx context.Context, line string) error {
	action, name, _ := strings.Cut(line, " ")
	name = strings.TrimSpace(name)
	switch action {
	case "":
		return c.listServers(ctx)
	case "add":
		return c.Host.Servers.Add(ctx, name)
	case "enable":
		return c.Host.Servers.Enable(ctx, name)
	case "login":
		return c.Host.Servers.LoginTo(ctx, name)
	case "reload":
		return c.Host.Servers.Reload(ctx, name)
	case "disable":
		if err := c.Host.Servers.Disable(ctx, name); err != nil {
			return err
		}
		c.note("%s is disabled", name)
		return nil
	}
	return fault.WithHint(fmt.Errorf("unknown action %s", action),
		"use /mcp reload|enable|disable|login NAME, or /mcp add COMMAND")
}

func (c serverCommands) listServers(ctx context.Context) error {
	if _, err := c.Host.Catalogue.Tools(ctx); err != nil { // it waits for those that are starting
		return err
	}
	var rows [][]string
	for _, server := range c.Host.Servers.List() {
		detail := textutil.Brief(server.Error, 100)
		if detail == "" && server.InUse {
			detail = tools.Summary(server.Tools, 100)
		}
		rows = append(rows, []string{server.Name, string(server.State), server.Protocol, detail})
	}
	c.list(rows, "there are no servers; add one with /mcp add COMMAND")
	return nil
}

func (c serverCommands) guard(_ context.Context, args string) error {
	if args != "" {
		number, isRevoke := strings.CutPrefix(args, "revoke")
		n, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil || !isRevoke {
			return errors.New("use /guard, or /guard revoke N")
		}
		if err := c.Conversation.Permissions.Revoke(n); err != nil {
			return err
		}
	}
	var rows [][]string
	for i, entry := range c.Conversation.Permissions.List() {
		rows = append(rows, []string{strconv.Itoa(i + 1), entry})
	}
	c.list(rows, "no rules and no approvals: read-only tools run, and the others ask")
	return nil
}

func (c serverCommands) trust(ctx context.Context, _ string) error {
	found, accepted, err := c.Host.ReviewChanges(ctx, false, func(diff string) { c.screen.Print("%s", diff) })
	if err != nil {
		return err
	}
	c.note("%s, %d accepted", c.counted(found, "change"), accepted)
	return nil
}

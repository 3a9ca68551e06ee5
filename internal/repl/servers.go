package repl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/rawjson"
	"agentchat/internal/textutil"
	"agentchat/internal/trace"
)

// This file holds the commands about servers, their tools and their guard.

func (c chat) tools(ctx context.Context, _ string) error {
	table, err := c.session.Table(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, tool := range table.Visible {
		rows = append(rows, []string{tool.Name, tool.Origin(), tool.Effect(), textutil.Brief(tool.Description, 60)})
	}
	c.Table(rows)
	if rows == nil {
		c.Print("there are no tools; add a server with /mcp add COMMAND")
	}
	return nil
}

func (c chat) call(ctx context.Context, line string) error {
	name, args, _ := strings.Cut(line, " ")
	if name == "" {
		return errors.New(`name a tool: /call TOOL {"name": "value"}`)
	}
	result, err := c.session.Call(ctx, name, args)
	if err != nil {
		return err
	} else if result.Failed {
		return errors.New(result.String())
	}
	c.Print("%s", strings.TrimSpace(rawjson.Indent(result.Structured)+"\n"+result.Text))
	return nil
}

func (c chat) resources(ctx context.Context, _ string) error {
	listings, err := c.session.Bridge.Listings(ctx)
	var rows [][]string
	for _, listing := range listings {
		for _, r := range slices.Concat(listing.Resources, listing.Templates) {
			rows = append(rows, []string{"@" + r.URI + r.URITemplate, listing.Origin.Name, textutil.Brief(r.Name, 60)})
		}
	}
	c.Table(rows)
	if rows == nil && err == nil {
		c.Print("no server has resources")
	}
	return err
}

var mcpActions = []string{"add", "disable", "enable", "login", "reload"}

func (c chat) mcp(ctx context.Context, line string) error {
	s := c.session
	action, name, _ := strings.Cut(line, " ")
	name = strings.TrimSpace(name)
	if action != "" && !slices.Contains(mcpActions, action) {
		return fault.WithHint(fmt.Errorf("unknown action %s", action), "use /mcp reload|enable|disable|login NAME, or /mcp add COMMAND")
	}
	if _, err := s.Bridge.Listings(ctx); err != nil {
		return err
	}
	switch action {
	case "":
		c.serverStates()
		return nil
	case "add":
		server, err := config.ParseServer(name)
		if err != nil {
			return err
		}
		s.Start([]config.Server{server})
		_, err = s.Table(ctx)
		return err
	}
	chosen := slices.DeleteFunc(s.Bridge.Servers(), func(server *mcpbridge.Server) bool {
		if name == "" {
			return action != "reload" || server.Status().State == "disabled"
		}
		return server.Name() != name && server.Spec.URL != name && server.Spec.Label() != name
	})
	var err error
	switch {
	case action == "reload" && (name == "" || len(chosen) > 0):
		err = s.Reload(ctx, chosen, name == "")
	case len(chosen) == 0:
		return fault.WithHint(fmt.Errorf("there is no server called %q", name), "/mcp lists them")
	case action == "disable":
		_, err = chosen[0].Disable(ctx)
		if err == nil {
			s.Events.Sayf(trace.Note, "%s is disabled", name)
		}
	case action == "login":
		err = s.Bridge.Login(ctx, s.Caller, chosen[0].Spec)
		if err != nil {
			break
		}
		fallthrough
	default:
		s.Announce(chosen[0], chosen[0].Restart(ctx))
	}
	if err == nil {
		_, err = s.Table(ctx)
	}
	return err
}

func (c chat) serverStates() {
	var rows [][]string
	for _, server := range c.session.Bridge.Servers() {
		status := server.Status()
		row := []string{server.Name(), string(status.State), "", ""}
		if listing := server.Listing(); listing != nil {
			row[2] = listing.Protocol
			row[3] = listing.Summary(100)
		}
		if status.Err != nil {
			row[3] = textutil.Brief(status.Err.Error(), 100)
		}
		rows = append(rows, row)
	}
	c.Table(rows)
	if rows == nil {
		c.Print("there are no servers; add one with /mcp add COMMAND")
	}
}

func (c chat) guard(_ context.Context, args string) error {
	s := c.session
	if args != "" {
		n, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(args, "revoke")))
		if err != nil || !strings.HasPrefix(args, "revoke") {
			return errors.New("use /guard, or /guard revoke N")
		}
		if err := s.Revoke(n - 1); err != nil {
			return err
		}
		s.Rewrap()
	}
	var rows [][]string
	for i, entry := range s.Guard.Standing() {
		rows = append(rows, []string{strconv.Itoa(i + 1), entry})
	}
	c.Table(rows)
	if rows == nil {
		c.Print("no rules and no approvals: read-only tools run, and the others ask")
	}
	return nil
}

func (c chat) trust(ctx context.Context, _ string) error {
	found, left, err := c.session.Review(ctx, false, func(diff string) { c.Print("%s", diff) })
	if err == nil {
		c.session.Events.Sayf(trace.Note, "%s, %d accepted", textutil.Count(found, "change"), found-left)
	}
	return err
}

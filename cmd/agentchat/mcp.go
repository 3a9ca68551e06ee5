package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/schema"
	"agentchat/internal/base/textutil"
	"agentchat/internal/trace"
)

func mcpCommand(s streams) *cobra.Command {
	cmd := group("mcp", "Inspect and manage MCP servers; needs no model",
		`  agentchat mcp list --mcp "agentchat serve-mcp"
  agentchat mcp add files -- agentchat serve-mcp --root .`,
		listCommand(s), describeCommand(s), callCommand(s), readCommand(s), promptCommand(s), checkCommand(s),
		diffCommand(s), pinsCommand(s), loginCommand(s), logoutCommand(s), addCommand(s), removeCommand(s),
		searchCommand(s), installCommand(s), importCommand(s))
	cmd.Long = cmd.Short + ".\n\nWith --mcp or --mcp-config, only those servers are used; " +
		"otherwise those of your config file and of .mcp.json."
	return cmd
}

// An inspection is a command that works on running servers.
type inspection func(ctx context.Context, c *invocation, host *agent.Host, args []string) error

// inspect gives cmd the server flags, and has it run work once the servers have settled.
// What the user types needs no pins, and must not create them.
func inspectCommand(s streams, cmd *cobra.Command, pins bool, work inspection) *cobra.Command {
	c := &invocation{streams: s}
	return c.inspect(cmd, pins, work)
}

func (c *invocation) inspect(cmd *cobra.Command, pins bool, work inspection) *cobra.Command {
	c.options.NoDemoTools = true
	c.options.Servers.Live = true
	c.options.Guard.NoPin = !pins
	serverFlags(cmd.Flags(), &c.options)
	cmd.Flags().BoolVar(&c.output.Trace, "trace", false, "print the servers' logs on stderr")
	cmd.Flags().Var(ruleList{&c.options.Guard.Deny}, "deny", "refuse the tools that match `GLOB`")
	if !pins { // taken, so that a script can give a chat and the inspector the same flags
		cmd.Flags().BoolP("yes", "y", false, "changes nothing: what you type needs no approval")
		cmd.Flags().Bool("no-pin", false, "changes nothing: the inspector pins nothing")
	}
	once := func(ctx context.Context, args []string) error {
		c.preferNamedServers()
		host, err := agent.StartHost(ctx, c.env, c.options)
		if err != nil {
			return err
		}
		defer host.Close()
		if slices.Contains(surveys, cmd.Name()) {
			if err := c.env.NeedFolderServers(c.options.Servers); err != nil {
				return err
			}
		}
		err = c.ready(ctx, host)
		isFinding := cmd.Name() == "check" && errors.Is(err, agent.ErrReported) // a server that did not start
		if err != nil && !isFinding {
			return err
		}
		if err := needServers(cmd.Name(), host.Servers.List()); err != nil {
			return err
		}
		defer c.terminal.Screen.Busy(cmd.Name())()
		return work(ctx, c, host, args)
	}
	cmd.RunE = c.runE(func(ctx context.Context, args []string) error {
		return c.rerunning(ctx, func() error { return once(ctx, args) })
	})
	return cmd
}

// surveys are the commands whose answer is about all the servers, and is wrong if some are left out.
var surveys = []string{"list", "diff", "check", "trust"}

// allStarted fails if a server is missing from a survey.
func allStarted(servers []agent.ServerInfo) error {
	var failed []string
	for _, server := range servers {
		if server.Err != nil {
			failed = append(failed, server.Name)
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return fault.WithHint(fmt.Errorf("this does not cover %s, which did not start", strings.Join(failed, ", ")),
		"mend or disable the entry, or name the servers with --mcp or --mcp-config")
}

// needServers fails if command has nothing to work on. list can show no servers, and check shows the failed ones.
func needServers(command string, servers []agent.ServerInfo) error {
	isEnabled := func(server agent.ServerInfo) bool { return server.InUse || server.Err != nil }
	if !slices.ContainsFunc(servers, isEnabled) && command != "list" {
		hint := `give --mcp "COMMAND", or add one with ` + "`agentchat mcp add`"
		return fault.Usage(errors.New("there are no servers"), hint)
	}
	anyFailed := slices.ContainsFunc(servers, func(server agent.ServerInfo) bool { return server.Err != nil })
	anyInUse := slices.ContainsFunc(servers, func(server agent.ServerInfo) bool { return server.InUse })
	if anyFailed && !anyInUse && command != "check" {
		return errors.New("no server started")
	}
	return nil
}

// preferNamedServers leaves the configured servers out if flags name any.
func (c *invocation) preferNamedServers() {
	servers := &c.options.Servers
	servers.OnlyNamed = servers.OnlyNamed || len(servers.MCP)+len(servers.MCPConfig) > 0
	servers.Quiet = true
}

func listCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "list", Short: "List the servers' tools, resources and prompts", Args: cobra.NoArgs,
		Example: `  agentchat mcp list --mcp "agentchat serve-mcp" --json`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, _ []string) error {
		if _, err := host.Catalogue.Tools(ctx); err != nil { // it warns of the tools that are skipped
			return err
		}
		servers := host.Servers.List()
		for _, server := range servers {
			if !asJSON {
				c.printServer(ctx, host, server)
			}
		}
		if asJSON {
			c.printRedactedJSON(map[string]any{"servers": servers})
		} else if len(servers) == 0 {
			c.env.Events.Sayf(trace.Note, "there are no servers; give --mcp, or add one with `agentchat mcp add`")
		}
		return allStarted(servers)
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each tool's whole definition")
	return cmd
}

func (c *invocation) printRedactedJSON(v any) {
	c.printJSON(json.RawMessage(c.env.Secrets.Text(string(rawjson.Encode(v)))))
}

func (c *invocation) printServer(ctx context.Context, host *agent.Host, server agent.ServerInfo) {
	hide := c.env.Secrets.Text
	var rows [][]string
	for _, tool := range server.Tools {
		about := tool.Effect() + ": " + textutil.Brief(hide(tool.Description), 70)
		if host.Catalogue.IsHidden(ctx, tool) {
			about = "(hidden by a filter) " + about
		}
		signature := textutil.Brief(hide(schema.Signature(tool.OwnName, tool.Schema)), 300)
		rows = append(rows, []string{"  tool", hide(tool.OwnName), about})
		rows = append(rows, []string{"", "", signature})
	}
	for _, r := range slices.Concat(server.Resources, server.Templates) {
		rows = append(rows, []string{"  resource", hide(r.URI + r.URITemplate), textutil.Brief(hide(r.Name), 70)})
	}
	for _, prompt := range server.Prompts {
		rows = append(rows, []string{"  prompt", hide(prompt.Name), textutil.Brief(hide(prompt.Description), 70)})
	}
	c.terminal.Screen.Print("%s (%s)", hide(server.Name), strings.TrimSpace(string(server.State)+" "+server.Protocol))
	c.terminal.Screen.Table(rows)
}

func pinsCommand(s streams) *cobra.Command {
	var yes bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "trust", Short: "Show how the servers' definitions have changed, and accept that", Args: cobra.NoArgs,
		Example: "  agentchat mcp trust\n  agentchat mcp trust --mcp \"agentchat serve-mcp\" --yes",
	}, true, func(ctx context.Context, c *invocation, host *agent.Host, _ []string) error {
		found, accepted, err := host.ReviewChanges(ctx, yes, func(diff string) { c.terminal.Screen.Print("%s", diff) })
		if err != nil {
			return err
		}
		changes := textutil.Count(found, "change")
		if accepted < found {
			err := fmt.Errorf("%d of %s not accepted", found-accepted, changes)
			return fault.WithHint(err, "answer in a terminal, or accept all with --yes")
		}
		c.terminal.Screen.Print("accepted %s", changes)
		return allStarted(host.Servers.List())
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept every change without asking")
	return cmd
}

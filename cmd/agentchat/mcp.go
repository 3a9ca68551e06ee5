package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/app"
	"agentchat/internal/fault"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/textutil"

	"agentchat/internal/rawjson"
	"agentchat/internal/trace"
)

func mcpCommand(s streams) *cobra.Command {
	cmd := group("mcp", "Inspect and manage MCP servers; needs no model",
		`  agentchat mcp list --mcp "agentchat serve-mcp"
  agentchat mcp add files -- agentchat serve-mcp --root .`,
		listCommand(s), callCommand(s), readCommand(s), promptCommand(s), checkCommand(s), pinsCommand(s),
		loginCommand(s), logoutCommand(s), addCommand(s), removeCommand(s))
	cmd.Long = cmd.Short + ".\n\nWith --mcp or --mcp-config, only those servers are used; otherwise those of your config file and of .mcp.json."
	return cmd
}

// An inspection is a command that works on running servers.
type inspection func(ctx context.Context, c *invocation, host *app.Host, args []string) error

// inspect gives cmd the server flags, and has it run work once the servers have settled.
// What the user types needs no pins, and must not create them.
func inspect(s streams, cmd *cobra.Command, pins bool, work inspection) (*cobra.Command, *invocation) {
	c := &invocation{streams: s}
	c.serverFlags(cmd.Flags())
	cmd.Flags().BoolVar(&c.output.Trace, "trace", false, "print the servers' logs on stderr")
	cmd.Flags().StringSliceVar(&c.options.Guard.Deny, "deny", nil, "refuse the tools that match `GLOB`")
	if !pins { // taken, so that a script can give a chat and the inspector the same flags
		cmd.Flags().BoolP("yes", "y", false, "changes nothing: what you type needs no approval")
		cmd.Flags().Bool("no-pin", false, "changes nothing: the inspector pins nothing")
	}
	cmd.RunE = c.runE(func(ctx context.Context, args []string) error {
		c.options.NoDemoTools = true
		c.options.Guard.NoPin = !pins
		host, err := c.namedHost()
		if err != nil {
			return err
		}
		defer host.Close()
		servers, err := c.env.Servers(ctx, c.options.Servers)
		if err != nil {
			return err
		} else if len(servers) == 0 && cmd.Name() != "list" {
			return fault.Usage(errors.New("there are no servers"), `give --mcp "COMMAND", or add one with `+"`agentchat mcp add`")
		}
		host.Start(servers)
		if err := c.ready(ctx, host); err != nil {
			return err
		}
		failed := func(server *mcpbridge.Server) bool { return server.Status().State == "failed" }
		if all := host.Bridge.Servers(); cmd.Name() != "check" && slices.ContainsFunc(all, failed) && !slices.ContainsFunc(all, func(s *mcpbridge.Server) bool { return s.Listing() != nil }) {
			return errors.New("no server started")
		}
		defer c.terminal.Busy(cmd.Name())()
		return work(ctx, c, host, args)
	})
	return cmd, c
}

// namedHost returns a host for the servers that flags name or, if they name none, for the configured ones.
func (c *invocation) namedHost() (*app.Host, error) {
	servers := &c.options.Servers
	servers.OnlyNamed = servers.OnlyNamed || len(servers.MCP)+len(servers.MCPConfig) > 0
	servers.Quiet = true
	return app.NewHost(c.env, c.options, app.Hooks{})
}

// serverJSON is an entry of `mcp list --json`.
type serverJSON struct {
	Name      string               `json:"name"`
	State     string               `json:"state"`
	Error     string               `json:"error,omitempty"`
	Protocol  string               `json:"protocolVersion,omitempty"`
	Tools     []json.RawMessage    `json:"tools"`
	Resources []mcpbridge.Resource `json:"resources"`
	Templates []mcpbridge.Resource `json:"resourceTemplates"`
	Prompts   []mcpbridge.Prompt   `json:"prompts"`
	skipped   []string
}

func listCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd, _ := inspect(s, &cobra.Command{
		Use: "list", Short: "List the servers' tools, resources and prompts", Args: cobra.NoArgs,
		Example: `  agentchat mcp list --mcp "agentchat serve-mcp" --json`,
	}, false, func(_ context.Context, c *invocation, host *app.Host, _ []string) error {
		entries := []serverJSON{}
		for _, server := range host.Bridge.Servers() {
			entry, rows := describe(server)
			for _, skipped := range entry.skipped {
				c.env.Events.Sayf(trace.Warning, "%s: %s", entry.Name, skipped)
			}
			entries = append(entries, entry)
			if !asJSON {
				c.terminal.Print("%s (%s)", entry.Name, strings.TrimSpace(entry.State+" "+entry.Protocol))
				c.terminal.Table(rows)
			}
		}
		if asJSON {
			c.printJSON(json.RawMessage(host.Guard.Redact(string(rawjson.Encode(map[string]any{"servers": entries})))))
		} else if len(entries) == 0 {
			c.env.Events.Sayf(trace.Note, "there are no servers; give --mcp, or add one with `agentchat mcp add`")
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with each tool's whole definition")
	return cmd
}

func describe(server *mcpbridge.Server) (entry serverJSON, rows [][]string) {
	status := server.Status()
	entry = serverJSON{Name: server.Name(), State: string(status.State), Tools: []json.RawMessage{}}
	if status.Err != nil {
		entry.Error = status.Err.Error()
	}
	listing := server.Listing()
	if listing == nil {
		listing = &mcpbridge.Listing{}
	}
	entry.Protocol = listing.Protocol
	entry.skipped = listing.Skipped
	entry.Resources = append([]mcpbridge.Resource{}, listing.Resources...)
	entry.Templates = append([]mcpbridge.Resource{}, listing.Templates...)
	entry.Prompts = append([]mcpbridge.Prompt{}, listing.Prompts...)
	for _, tool := range listing.OwnTools() {
		entry.Tools = append(entry.Tools, tool.Definition)
		rows = append(rows, []string{"  tool", tool.OwnName, tool.Effect() + ": " + textutil.Brief(tool.Description, 70)})
	}
	for _, r := range slices.Concat(listing.Resources, listing.Templates) {
		rows = append(rows, []string{"  resource", r.URI + r.URITemplate, textutil.Brief(r.Name, 70)})
	}
	for _, prompt := range listing.Prompts {
		rows = append(rows, []string{"  prompt", prompt.Name, textutil.Brief(prompt.Description, 70)})
	}
	return entry, rows
}

func callCommand(s streams) *cobra.Command {
	cmd, _ := inspect(s, &cobra.Command{
		Use: "call TOOL [JSON]", Short: "Call a tool and print its result", Args: cobra.RangeArgs(1, 2),
		Example: `  agentchat mcp call getOrderStatus '{"orderId": "A-1024"}' --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *app.Host, args []string) error {
		result, err := host.Call(ctx, args[0], strings.Join(args[1:], ""))
		if err != nil {
			return err
		} else if result.Failed {
			return fmt.Errorf("%s failed: %s", args[0], result)
		}
		c.terminal.Data(result.String())
		return nil
	})
	return cmd
}

func readCommand(s streams) *cobra.Command {
	cmd, _ := inspect(s, &cobra.Command{
		Use: "read URI", Short: "Print a resource", Args: cobra.ExactArgs(1),
		Example: `  agentchat mcp read tickets://open --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *app.Host, args []string) error {
		result, _, _, err := host.Read(ctx, args[0])
		if err == nil {
			c.terminal.Data(result.String())
		}
		return err
	})
	return cmd
}

func promptCommand(s streams) *cobra.Command {
	cmd, _ := inspect(s, &cobra.Command{
		Use: "prompt NAME [KEY=VALUE...]", Short: "Print a prompt's messages", Args: cobra.MinimumNArgs(1),
		Example: `  agentchat mcp prompt code-review filepath=go.mod --mcp "agentchat serve-mcp --root ."`,
	}, false, func(ctx context.Context, c *invocation, host *app.Host, args []string) error {
		prompt, err := host.FindPrompt(ctx, args[0])
		if err != nil {
			return err
		}
		messages, err := host.Fill(ctx, prompt, args[1:])
		for _, message := range messages {
			c.terminal.Data(message.Role + ": " + host.Guard.Redact(message.Content.String()))
		}
		return err
	})
	return cmd
}

func pinsCommand(s streams) *cobra.Command {
	var yes bool
	cmd, _ := inspect(s, &cobra.Command{
		Use: "trust", Short: "Show how the servers' definitions have changed, and accept that", Args: cobra.NoArgs,
		Example: "  agentchat mcp trust\n  agentchat mcp trust --mcp \"agentchat serve-mcp\" --yes",
	}, true, func(ctx context.Context, c *invocation, host *app.Host, _ []string) error {
		found, left, err := host.Review(ctx, yes, func(diff string) { c.terminal.Print("%s", diff) })
		if err == nil && left > 0 {
			return fault.WithHint(fmt.Errorf("%d of %s not accepted", left, textutil.Count(found, "change")), "answer in a terminal, or accept all with --yes")
		} else if err == nil {
			c.terminal.Print("accepted %s", textutil.Count(found, "change"))
		}
		return err
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept every change without asking")
	return cmd
}

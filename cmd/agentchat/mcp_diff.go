package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/textutil"
	"agentchat/internal/front/inspect"
	"agentchat/internal/trace"
)

func diffCommand(s streams) *cobra.Command {
	var saved []agent.ServerInfo
	cmd := inspectCommand(s, &cobra.Command{
		Use: "diff OLD.json", Short: "Compare the servers with a saved `mcp list --json`", Args: cobra.ExactArgs(1),
		Long: "Compare the servers with a saved `mcp list --json`.\n\n" +
			"A change that would break callers is exit 1. Additions and rewordings are shown, and are exit 0.",
		Example: `  agentchat mcp list --json --mcp "python server.py" > v1.json
  agentchat mcp diff v1.json --mcp "python server.py"`,
	}, false, func(_ context.Context, c *invocation, host *agent.Host, args []string) error {
		breaks := 0
		changes := 0
		for _, server := range inspect.Compare(saved, host.Servers.List()) {
			c.terminal.Screen.Print("%s:", server.Name)
			for _, change := range server.Changes {
				mark := "ok    "
				if change.Breaks {
					mark = "BREAKS"
					breaks++
				}
				changes++
				c.terminal.Screen.Print("  %s  %s", mark, textutil.Brief(c.env.Secrets.Text(change.String()), 400))
			}
		}
		if slices.ContainsFunc(saved, func(server agent.ServerInfo) bool { return server.Instructions == nil }) {
			c.env.Events.Sayf(trace.Note, "%s holds no instructions, so those were not compared", args[0])
		}
		missing := allStarted(host.Servers.List())
		switch {
		case breaks > 0:
			return fmt.Errorf("%s would break callers", textutil.Count(breaks, "change"))
		case missing != nil:
			return missing
		case changes > 0:
			c.terminal.Screen.Print("%s, and none breaks callers", textutil.Count(changes, "change"))
		default:
			c.terminal.Screen.Print("no changes since %s", args[0])
		}
		return nil
	})
	compare := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		saved, err = inspect.LoadListing(args[0]) // before any server starts
		if err != nil {
			return err
		}
		return compare(cmd, args)
	}
	return cmd
}

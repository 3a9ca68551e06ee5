package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/textutil"
	"agentchat/internal/front/inspect"
)

func checkCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "check", Short: "Find a server's faults, and what it costs in context", Args: cobra.NoArgs,
		Long: `Find a server's faults, and what it costs in context.

A fault is exit 1: not starting, writing anything but protocol on stdout, a malformed tool,
an invalid schema, a name that is listed twice, a declared list that fails, or not exiting
when its input ends. A note is something that agentchat
works around and other hosts or providers may not.`,
		Example: `  agentchat mcp check --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, _ []string) error {
		checkups := inspect.Check(ctx, host.Servers)
		if ctx.Err() != nil { // some checks may have been skipped
			return ctx.Err()
		}
		faults := 0
		for _, checkup := range checkups {
			if !asJSON {
				c.printCheckup(checkup)
			}
			faults += len(checkup.Faults)
		}
		if asJSON {
			c.printRedactedJSON(map[string]any{"ok": faults == 0, "servers": checkups})
		}
		if faults > 0 {
			return fmt.Errorf("found %s", textutil.Count(faults, "fault"))
		}
		if !asJSON {
			c.terminal.Screen.Print("no faults")
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as one JSON object on stdout")
	return cmd
}

func (c *invocation) printCheckup(checkup inspect.Checkup) {
	server := checkup.Server
	var rows [][]string
	size := 0
	for _, tool := range server.Tools {
		size += tool.Size()
		rows = append(rows, []string{"  " + tool.OwnName, fmt.Sprintf("%6d bytes", tool.Size())})
	}
	if server.InUse {
		c.terminal.Screen.Print("%s: started in %s, speaks %s, %s in %d bytes (about %d tokens)",
			server.Name, server.StartTime.Round(time.Millisecond), server.Protocol,
			textutil.Count(len(rows), "tool"), size, size/4)
	} else {
		c.terminal.Screen.Print("%s:", server.Name)
	}
	c.terminal.Screen.Table(rows)
	for _, text := range checkup.Faults {
		c.terminal.Screen.Print("  fault: %s", textutil.Brief(text, 400))
	}
	for _, text := range checkup.Notes {
		c.terminal.Screen.Print("  note: %s", textutil.Brief(text, 400))
	}
}

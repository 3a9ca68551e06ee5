package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/front/inspect"
)

func callCommand(s streams) *cobra.Command {
	var asJSON bool
	c := &invocation{streams: s}
	c.options.Servers.Sampling = true
	cmd := c.inspect(&cobra.Command{
		Use: "call TOOL [KEY=VALUE... | JSON]", Short: "Call a tool and print its result", Args: cobra.MinimumNArgs(1),
		Long: `Call a tool and print its result.

KEY=VALUE gets the type that the tool's schema wants, KEY:=VALUE is JSON, and KEY=@FILE
reads a file. One JSON object may give all the arguments instead. A model is needed only
if the server asks to use one.`,
		Example: `  agentchat mcp call getOrderStatus orderId=A-1024 --mcp "agentchat serve-mcp"
  agentchat mcp call post count=3 'tags:=["a"]' body=@draft.md --json
  agentchat mcp call add a=1 b=2 --mcp "python server.py" --watch server.py`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, args []string) error {
		result, err := inspect.Call(ctx, c.env, host, args[0], args[1:])
		switch {
		case err != nil:
			return err
		case asJSON && result.Raw != nil:
			c.printJSON(result.Raw)
			if result.Failed {
				return fmt.Errorf("%s failed", args[0])
			}
		case result.Failed:
			return fmt.Errorf("%s failed: %s", args[0], result)
		case asJSON: // one of the tools that agentchat adds for resources
			c.printJSON(map[string]any{"content": []map[string]string{{"type": "text", "text": result.String()}}})
		default:
			c.terminal.Screen.Data(result.String())
		}
		return nil
	})
	flags := cmd.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the server's result as it came")
	flags.Var(commaList{&c.options.Guard.AllowSampling}, "allow-sampling",
		"let `SERVER` use the model without asking")
	c.watchFlag(flags, "run again when files under `PATH` change; repeatable")
	modelFlags(flags, &c.options)
	return cmd
}

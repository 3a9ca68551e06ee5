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

func readCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "read URI", Short: "Print a resource", Args: cobra.ExactArgs(1),
		Example: `  agentchat mcp read tickets://open --mcp "agentchat serve-mcp"`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, args []string) error {
		conversation, err := inspect.Open(ctx, c.env, host)
		if err != nil {
			return err
		}
		defer conversation.Close()
		result, err := conversation.Library.ReadResource(ctx, args[0])
		switch {
		case err != nil:
			return err
		case asJSON:
			c.printRedactedJSON(result.Raw)
		default:
			c.terminal.Screen.Data(result.String())
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the server's result as it came")
	return cmd
}

func promptCommand(s streams) *cobra.Command {
	var asJSON bool
	cmd := inspectCommand(s, &cobra.Command{
		Use: "prompt NAME [KEY=VALUE...]", Short: "Print a prompt's messages", Args: cobra.MinimumNArgs(1),
		Example: `  agentchat mcp prompt code-review filepath=go.mod --mcp "agentchat serve-mcp --root ."`,
	}, false, func(ctx context.Context, c *invocation, host *agent.Host, args []string) error {
		prompt, err := host.Catalogue.FindPrompt(ctx, args[0])
		if err != nil {
			return err
		}
		conversation, err := inspect.Open(ctx, c.env, host)
		if err != nil {
			return err
		}
		defer conversation.Close()
		filled, err := conversation.Library.FillPrompt(ctx, prompt, args[1:])
		if err != nil {
			return err
		}
		if asJSON {
			c.printRedactedJSON(filled.Raw)
			return nil
		}
		for _, message := range filled.Messages {
			c.terminal.Screen.Data(message.Role + ": " + message.Content.String())
		}
		return nil
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the server's result as it came")
	return cmd
}

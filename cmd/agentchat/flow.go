package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"agentchat/internal/base/textutil"
	"agentchat/internal/front/flow"
	"agentchat/internal/front/flow/recorder"
	"agentchat/internal/trace"
)

func flowCommand(s streams) *cobra.Command {
	cmd := group("flow", "Run a graph of tool calls with no model, or make one of a chat",
		`  agentchat flow from-chat > job.yaml
  agentchat flow check job.yaml --graph
  agentchat flow run job.yaml --input order=A-1025`,
		flowRunCommand(s), flowCheckCommand(s), fromChatCommand(s))
	cmd.Long = cmd.Short + `. A flow is YAML or JSON:

  inputs:
    order: {default: A-1024}
  steps:
    - id: status
      tool: getOrderStatus
      args: {orderId: "${{ inputs.order }}"}
      expect: result.status != "not found"
    - id: ticket
      if: steps.status.status != "shipped"
      tool: createTicket
      args: {subject: "Late: ${{ inputs.order }}", description: "It is ${{ steps.status.status }}."}
  outputs:
    ticket: ${{ steps.ticket.ticketId }}

A step may also have needs, for_each, parallel, retry, timeout and undo, and prompt in place of tool.`
	return cmd
}

// withFlow starts the servers for f, and runs work once f has been held to their tools.
func (c *invocation) withFlow(ctx context.Context, f *flow.Flow, work func(*flow.Runner) error) error {
	runner, err := flow.Open(ctx, c.env, c.options, f)
	if err != nil {
		return err
	}
	defer runner.Close()
	done := c.terminal.Screen.Busy("starting servers")
	err = runner.Check(ctx)
	done()
	if err != nil {
		return err
	}
	return work(runner)
}

func flowCheckCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var graph string
	cmd := &cobra.Command{
		Use: "check FILE", Short: "Find what is wrong with a flow, and run nothing",
		Example: `  agentchat flow check job.yaml --mcp "agentchat serve-mcp --root ."
  agentchat flow check job.yaml --graph=mermaid`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 && graph == "text" { // a flag whose value is optional leaves the next word to us
				if args[0] == "text" || args[0] == "mermaid" {
					slices.Reverse(args)
				}
				graph = args[1]
				args = args[:1]
			}
			if graph != "" && graph != "text" && graph != "mermaid" {
				return fmt.Errorf("--graph takes text or mermaid, not %q", graph)
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: c.runE(func(ctx context.Context, args []string) error {
			f, err := flow.Load(args[0])
			if err != nil {
				return err
			}
			if f.Err() == nil {
				switch graph {
				case "text":
					c.terminal.Screen.Print("%s", f.Graph())
				case "mermaid":
					c.terminal.Screen.Print("%s", f.Mermaid())
				}
			}
			return c.withFlow(ctx, f, func(*flow.Runner) error {
				c.env.Events.Sayf(trace.Note, "%s: %s, no problems", f.Path, textutil.Count(f.Len(), "step"))
				return nil
			})
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&graph, "graph", "", "draw the graph as `STYLE`: text or mermaid")
	flags.Lookup("graph").NoOptDefVal = "text"
	flags.BoolVar(&c.output.Trace, "trace", false, "print the servers' logs on stderr")
	flags.BoolVar(&c.options.NoDemoTools, "no-demo-tools", false, "leave out the four local demo tools")
	serverFlags(flags, &c.options)
	guardFlags(flags, &c.options)
	return cmd
}

func fromChatCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var expect bool
	cmd := &cobra.Command{
		Use:     "from-chat [ID]",
		Short:   "Print a flow of a chat's successful calls; by default this folder's latest",
		Args:    cobra.MaximumNArgs(1),
		Example: "  agentchat flow from-chat > job.yaml\n  agentchat flow from-chat k3x9p --expect > regression.yaml",
		RunE: c.runE(func(_ context.Context, args []string) error {
			saved, err := c.savedChat(args)
			if err != nil {
				return err
			}
			recording, err := c.env.Recording(saved.ID)
			if err != nil {
				return err
			}
			text, err := recorder.FromChat(c.env, recording, expect)
			if err != nil {
				return err
			}
			c.terminal.Screen.Data(text)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&expect, "expect", false, "add checks that each result is as it was in the chat")
	return cmd
}

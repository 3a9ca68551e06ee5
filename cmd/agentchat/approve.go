package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/guard"
)

func approveCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	return &cobra.Command{
		Use:     "approve",
		Short:   "Judge the gateway's calls that a host could not ask you about",
		Example: "  agentchat approve",
		Args:    cobra.NoArgs,
		RunE:    c.runE(func(ctx context.Context, _ []string) error { return c.approve(ctx) }),
	}
}

func (c *invocation) approve(ctx context.Context) error {
	if c.env.Ask == nil {
		return fault.Usage(errors.New("approve works only in a terminal"), "a person must run it, with nothing piped")
	}
	approvals := guard.Approvals{Dir: c.env.Paths.Approvals()}
	calls, unread := approvals.Waiting()
	if len(calls) == 0 && unread == nil {
		c.terminal.Screen.Print("%s", locale.T("No call is waiting."))
	}
	for i, call := range calls {
		heading := locale.Sprintf("Call %d of %d, from %s at %s",
			i+1, len(calls), call.Client, call.Time.Local().Format(time.TimeOnly))
		lines := append([]ask.Line{{Kind: ask.Prose, Text: heading}}, call.Lines...)
		answer, err := c.env.Ask(ctx, ask.Question{
			Text: ask.Join(lines), Lines: lines, Prompt: "Run it?", Choices: []ask.Choice{ask.Yes, ask.No},
		})
		if err != nil {
			return err
		}
		approved := answer == ask.Yes.Key
		if err := approvals.Answer(call, approved); err != nil {
			return fault.WithHint(err, "have the host send it again")
		}
		if approved {
			const next = "Approved. It runs once if the host sends it again within %d minutes."
			c.terminal.Screen.Print("%s", locale.Sprintf(next, int(guard.ApprovalLife.Minutes())))
		}
	}
	return unread
}

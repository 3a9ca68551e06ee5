package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard"
	"agentchat/internal/trace"
)

const (
	logPoll     = 200 * time.Millisecond
	logPatience = 2 * time.Second // how long --follow waits for an outcome before it shows a call without one
)

func logCommand(s streams) *cobra.Command {
	c := &invocation{streams: s}
	var asJSON, follow bool
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "Print the audit log: who called which tool, and how it went",
		Example: "  agentchat log\n  agentchat log --follow --json",
		Args:    cobra.NoArgs,
		RunE: c.runE(func(ctx context.Context, _ []string) error {
			reader := guard.NewAuditReader(c.env.Paths.Audit())
			for patience := time.Duration(0); ; patience = logPatience {
				calls, err := reader.Next(patience)
				for _, call := range calls {
					c.terminal.Screen.Data(logLine(call, asJSON))
				}
				if err == nil && len(calls) == 0 && patience == 0 && !asJSON {
					c.env.Events.Sayf(trace.Note, "no call has been logged yet")
				}
				if err != nil || !follow || c.terminal.Screen.Lost() != nil {
					return err
				}
				select {
				case <-ctx.Done():
					return nil
				case <-time.After(logPoll):
				}
			}
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each call, with its arguments")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing calls as they are made")
	return cmd
}

func logLine(call guard.LoggedCall, asJSON bool) string {
	if asJSON {
		return string(rawjson.Encode(call))
	}
	took := "-"
	if call.DurationMS != nil {
		took = fmt.Sprintf("%.1f ms", *call.DurationMS)
	}
	oneLine := func(text string) string { return textutil.Brief(cmp.Or(text, "-"), 200) }
	return fmt.Sprintf("%s  %-12s  %-28s  %-6s  %-9s  %10s  %s",
		call.Time.Local().Format(time.DateTime), oneLine(call.Client), oneLine(call.Server+"__"+call.Tool),
		oneLine(call.Decision), oneLine(call.Outcome), took, oneLine(call.Rule))
}

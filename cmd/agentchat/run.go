package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentchat/internal/agent"
	"agentchat/internal/term"
	"agentchat/internal/trace"
)

// An invocation is one command's flags, and the surroundings that run gives it.
type invocation struct {
	streams  streams
	options  agent.Options
	output   term.Options
	watched  []string       // the paths of --watch
	budgeted *pflag.FlagSet // the flags, if those of the budget are among them
	// filter, if set, stands between the events and the terminal.
	filter func(trace.Sink) trace.Sink

	terminal         *term.Terminal
	env              *agent.Env
	releaseInterrupt func() // stops Ctrl-C from ending the command
}

// run opens the terminal and reads the settings for work, which Ctrl-C cancels.
func (c *invocation) run(ctx context.Context, work func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	released := make(chan struct{})
	c.releaseInterrupt = func() { close(released) }
	go func() {
		select {
		case <-interrupts:
			cancel()
		case <-released:
		case <-ctx.Done():
		}
	}()

	c.options.Servers.Profile = c.options.Model.Profile
	c.options.Servers.CheckResults = c.output.Trace
	c.terminal = term.Open(c.streams.in, c.streams.out, c.streams.err, c.output, cancel)
	defer c.terminal.Close()
	events := trace.Sink(c.terminal.Screen.Show)
	if c.filter != nil {
		events = c.filter(events)
	}
	c.env, err = agent.LoadEnv(version, events, c.terminal.Asker())
	if err == nil {
		c.terminal.Screen.Hide(c.env.Secrets.Text)
		err = c.readBudget()
	}
	if err == nil {
		err = c.env.Redacted(work(ctx))
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return cmp.Or(err, c.terminal.Screen.Lost())
}

// runE makes a command's RunE of work.
func (c *invocation) runE(work func(context.Context, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), func(ctx context.Context) error { return work(ctx, args) })
	}
}

// ready waits for the servers.
func (c *invocation) ready(ctx context.Context, host *agent.Host) error {
	defer c.terminal.Screen.Busy("starting servers")()
	return host.Servers.Ready(ctx)
}

// group returns a command that only holds others. Unlike cobra's own, it fails on an unknown one.
func group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     use,
		Short:   short,
		Example: example,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unknown command %q", args[0])
			}
			return nil
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// trackRuns reports whether any command's own code has begun. An error before that is one of usage.
func trackRuns(root *cobra.Command) *bool {
	ran := new(bool)
	var track func(*cobra.Command)
	track = func(cmd *cobra.Command) {
		if inner := cmd.RunE; inner != nil {
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				*ran = true
				return inner(cmd, args)
			}
		}
		for _, child := range cmd.Commands() {
			track(child)
		}
	}
	track(root)
	return ran
}

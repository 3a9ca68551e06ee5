package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/front/flow"
	"agentchat/internal/trace"
)

// A flowRun is one use of `flow run`.
type flowRun struct {
	invocation *invocation
	flags      flow.Flags
	dryRun     bool
}

func flowRunCommand(s streams) *cobra.Command {
	c := &flowRun{invocation: &invocation{streams: s}, flags: flow.Flags{Parallel: flow.DefaultParallel}}
	c.invocation.filter = c.showSteps
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Check a flow, run it, and print its outputs as JSON", Args: cobra.ExactArgs(1),
		Example: `  agentchat flow run job.yaml --input order=A-1025
  agentchat flow run job.yaml --mcp "agentchat serve-mcp --root ." --allow write_file
  agentchat flow run job.yaml --resume`,
		RunE: c.invocation.runE(func(ctx context.Context, args []string) error {
			ended := false
			err := c.start(ctx, args[0], func(text string, err error) error {
				ended = true
				return c.end(text, err)
			})
			if !ended {
				return c.end("", err)
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.VarP(list{&c.flags.Inputs}, "input", "i", "set an input, as `NAME=VALUE`; repeatable")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the calls that would be made, and make none")
	flags.Var(count{&c.flags.Parallel, 1}, "parallel", "the most calls at once")
	flags.BoolVar(&c.flags.Resume, "resume", false, "go on with this file's last unfinished run")
	flags.Var(list{&c.flags.Rerun}, "rerun", "with --resume, send the cut-off write of `STEP` again")
	flags.Var(list{&c.flags.Skip}, "skip", "with --resume, take the cut-off write of `STEP[=RESULT]` as done")
	flags.BoolVar(&c.flags.Undo, "undo", false, "with --resume, give the run up and undo its finished steps")
	flags.BoolVar(&c.flags.Restart, "restart", false, "forget the unfinished run, and run every step again")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	cmd.MarkFlagsMutuallyExclusive("restart", "resume")
	c.invocation.outputFlags(flags)
	serverFlags(flags, &c.invocation.options)
	guardFlags(flags, &c.invocation.options)
	modelFlags(flags, &c.invocation.options)
	c.invocation.turnFlags(flags)
	return cmd
}

// start calls end, if it gets that far, while the servers are still up.
func (c *flowRun) start(ctx context.Context, path string, end func(text string, err error) error) error {
	if !c.flags.Resume && (c.flags.Undo || len(c.flags.Rerun)+len(c.flags.Skip) > 0) {
		return fault.Usage(errors.New("--rerun, --skip and --undo are for an unfinished run"), "add --resume")
	}
	if c.flags.Parallel > flow.MaxParallel {
		return fault.Usage(fmt.Errorf("--parallel is over the limit of %d", flow.MaxParallel), "give a smaller number")
	}
	f, err := flow.Load(path)
	if err != nil {
		return err
	}
	return c.invocation.withFlow(ctx, f, func(runner *flow.Runner) error {
		if c.dryRun {
			return end(runner.Plan(ctx, c.flags))
		}
		outputs, err := runner.Run(ctx, c.flags)
		if errors.Is(err, flow.ErrUndone) {
			c.invocation.env.Events.Report(trace.Note, err)
			return end("", nil)
		}
		if !c.invocation.output.JSON {
			outputs = rawjson.Indent([]byte(outputs))
		}
		return end(outputs, err)
	})
}

// end reports err itself, so that the result is always the last event, even of an interrupted run.
func (c *flowRun) end(text string, err error) error {
	defer c.invocation.terminal.Close()
	if err != nil && !errors.Is(err, agent.ErrReported) && !errors.Is(err, context.Canceled) {
		c.invocation.env.Events.Report(trace.Error, err)
	}
	c.invocation.env.Events(trace.Event{Type: trace.Result, Text: text, Failed: err != nil})
	if text != "" && !c.invocation.output.JSON {
		c.invocation.terminal.Screen.Print("%s", text)
	}
	if err != nil {
		return errors.Join(agent.ErrReported, err)
	}
	return nil
}

// showSteps keeps the model's answers off stdout, and gives a person a line for each step.
func (c *flowRun) showSteps(show trace.Sink) trace.Sink {
	return func(e trace.Event) {
		switch {
		case c.invocation.output.JSON:
		case e.Type == trace.Text:
			return
		case e.Type == trace.TurnEnd:
			e.Failed = true // the screen prints the text of any other
		case e.Type == flow.StepEvent && (c.invocation.terminal.Interactive() || c.invocation.output.Trace):
			e = trace.Event{Type: trace.Note, Text: fmt.Sprintf("[%.0f/%.0f] %s %s", e.Done, e.Total, e.ID, e.Text)}
		}
		show(e)
	}
}

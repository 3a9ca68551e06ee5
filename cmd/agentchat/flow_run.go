package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentchat/internal/app"
	"agentchat/internal/fault"
	"agentchat/internal/flow"
	"agentchat/internal/rawjson"
	"agentchat/internal/trace"
)

// A flowRun is the flags of `flow run`.
type flowRun struct {
	invocation
	inputs, rerun, skip  []string
	parallel             int
	resume, undo, dryRun bool
}

func flowRunCommand(s streams) *cobra.Command {
	c := &flowRun{invocation: invocation{streams: s}, parallel: flow.DefaultParallel}
	cmd := &cobra.Command{
		Use: "run FILE", Short: "Check a flow, run it, and print its outputs as JSON", Args: cobra.ExactArgs(1),
		Example: `  agentchat flow run job.yaml --input order=A-1025
  agentchat flow run job.yaml --mcp "agentchat serve-mcp --root ." --allow write_file
  agentchat flow run job.yaml --resume`,
		RunE: c.runE(func(ctx context.Context, args []string) error {
			c.env.Events = c.show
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
	flags.StringArrayVarP(&c.inputs, "input", "i", nil, "set an input, as `NAME=VALUE`; repeatable")
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the calls that would be made, and make none")
	flags.Var(count{&c.parallel, 1}, "parallel", "the most calls at once")
	flags.BoolVar(&c.resume, "resume", false, "go on with this file's last unfinished run")
	flags.StringArrayVar(&c.rerun, "rerun", nil, "with --resume, send the cut-off write of `STEP` again")
	flags.StringArrayVar(&c.skip, "skip", nil, "with --resume, take the cut-off write of `STEP[=RESULT]` as done")
	flags.BoolVar(&c.undo, "undo", false, "with --resume, give the run up and undo its finished steps")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "resume")
	c.outputFlags(flags)
	c.serverFlags(flags)
	c.guardFlags(flags)
	c.modelFlags(flags)
	c.turnFlags(flags)
	return cmd
}

// start calls end, if it gets that far, while the servers are still up.
func (c *flowRun) start(ctx context.Context, path string, end func(text string, err error) error) error {
	if !c.resume && (c.undo || len(c.rerun)+len(c.skip) > 0) {
		return fault.Usage(errors.New("--rerun, --skip and --undo are for an unfinished run"), "add --resume")
	} else if c.parallel > flow.MaxParallel {
		return fault.Usage(fmt.Errorf("--parallel is over the limit of %d", flow.MaxParallel), "give a smaller number")
	}
	f, err := flow.Load(path)
	if err != nil {
		return err
	}
	return c.withFlow(ctx, f, func(host *app.FlowHost, options flow.Options) error {
		inputs, err := f.Given(c.inputs)
		if err != nil {
			return err
		}
		if c.dryRun {
			if err := host.Complete(ctx, inputs); err != nil {
				return err
			}
			return end(host.Guard.Redact(f.Plan(inputs, options)), nil)
		}
		journal, err := host.Prepare(ctx, inputs, c.resume)
		if err != nil {
			return err
		}
		options.Parallel = c.parallel
		options.Rerun = c.rerun
		options.Skip = c.skip
		options.Undo = c.undo
		outputs, err := f.Run(ctx, journal, options)
		if errors.Is(err, flow.ErrUndone) {
			c.env.Events.Report(trace.Note, err)
			return end("", nil)
		} else if err != nil {
			return end("", redacted{err, host.Guard.Redact})
		}
		text := rawjson.MapText(string(outputs), host.Guard.Redact)
		if !c.output.JSON {
			text = rawjson.Indent([]byte(text))
		}
		return end(text, host.Outcome(nil))
	})
}

type redacted struct {
	error
	redact func(string) string
}

func (r redacted) Error() string { return r.redact(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// end reports err itself, so that the result is always the last event and an interrupted run still says where it got to.
func (c *flowRun) end(text string, err error) error {
	defer c.terminal.Close()
	if err != nil && !errors.Is(err, app.ErrReported) && !errors.Is(err, context.Canceled) {
		c.env.Events.Report(trace.Error, err)
	}
	c.env.Events(trace.Event{Type: trace.Result, Text: text, Failed: err != nil})
	if text != "" && !c.output.JSON {
		c.terminal.Print("%s", text)
	}
	if err != nil {
		return errors.Join(app.ErrReported, err)
	}
	return nil
}

// show keeps the model's answers off stdout, and gives a person a line for each step.
func (c *flowRun) show(e trace.Event) {
	switch {
	case c.output.JSON:
	case e.Type == trace.Text:
		return
	case e.Type == trace.TurnEnd:
		e.Failed = true // the screen prints the text of any other
	case e.Type == flow.StepEvent && (c.terminal.Interactive() || c.output.Trace):
		e = trace.Event{Type: trace.Note, Text: fmt.Sprintf("[%.0f/%.0f] %s %s", e.Done, e.Total, e.ID, e.Text)}
	}
	c.terminal.Show(e)
}

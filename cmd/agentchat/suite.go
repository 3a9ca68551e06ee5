package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/front/suite"
	"agentchat/internal/trace"
)

const suiteHelp = `Check a server with no model, or a model with a server. The file is YAML or JSON:

  mcpServers:
    files: {command: agentchat, args: [serve-mcp, --root, .]}
  cases:
    - name: a missing file is an error
      tool: read_file
      args: {path: nope.txt}
      fails: true
      expect: result contains "nope.txt"
    - name: the model changes the port
      files: {app.ini: "port = 80\n"}
      prompt: Change the port in app.ini to 9000.
      expect:
        - file("app.ini") contains "9000"
        - any(calls, .tool == "write_file") && steps <= 4

A tool case sees result and ms. A prompt case sees answer, calls, steps and tokens, and its writes need --yes or
--allow. A case may also have answers and passRate.

In place of tool, a case may have resource: URI, getPrompt: NAME with args, or flow: FILE with inputs.`

// A suiteRun is one use of `test`.
type suiteRun struct {
	invocation      *invocation
	globs, models   []string
	runs            int
	json            bool
	junit, baseline string
	view            suiteView
	forgetWarnings  func() // so that the next run shows them again
}

func suiteCommand(s streams) *cobra.Command {
	c := &suiteRun{invocation: &invocation{streams: s}, runs: 1}
	c.invocation.filter = c.showEvents
	cmd := &cobra.Command{
		Use: "test FILE", Short: "Check a server with no model, or a model with a server", Long: suiteHelp,
		Args: cobra.ExactArgs(1),
		Example: `  agentchat test cases.yaml --mcp "python server.py" --junit report.xml
  agentchat test cases.yaml --yes --runs 10 --model small --model large
  agentchat test cases.yaml --yes --run "*port*" --trace`,
		RunE: c.invocation.runE(func(ctx context.Context, args []string) error { return c.watch(ctx, args[0]) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(list{&c.globs}, "run", "run only the cases whose names match `GLOB`; repeatable")
	flags.Var(count{&c.runs, 1}, "runs", "how often to run each case")
	flags.BoolVar(&c.invocation.output.Trace, "trace", false, "print every step on stderr")
	flags.BoolVar(&c.json, "json", false, "print the report as one JSON object on stdout")
	flags.StringVar(&c.junit, "junit", "", "write the report to `FILE` as JUnit XML")
	flags.StringVar(&c.baseline, "baseline", "", "compare with the report that --json printed to `FILE`")
	c.invocation.watchFlag(flags, "run again when files under `PATH` change; repeatable")
	serverFlags(flags, &c.invocation.options)
	guardFlags(flags, &c.invocation.options)
	modelFlags(flags, &c.invocation.options)
	c.invocation.turnFlags(flags)
	model := flags.Lookup("model")
	model.Value = distinctNames{&c.models}
	model.Usage = "the model's `NAME`; repeat it to compare models"
	return cmd
}

// distinctNames is a repeatable flag that keeps each value once.
type distinctNames struct{ values *[]string }

func (distinctNames) Type() string     { return "NAME" }
func (d distinctNames) String() string { return strings.Join(*d.values, ",") }
func (d distinctNames) Set(name string) error {
	if !slices.Contains(*d.values, name) {
		*d.values = append(*d.values, name)
	}
	return nil
}

// watch runs the file, and with --watch again whenever it or a watched file changes.
func (c *suiteRun) watch(ctx context.Context, path string) error {
	if len(c.invocation.watched) > 0 {
		c.invocation.watched = append(c.invocation.watched, path)
	}
	return c.invocation.rerunning(ctx, func() error {
		defer c.forgetWarnings()
		return c.run(ctx, path)
	}, c.junit)
}

func (c *suiteRun) run(ctx context.Context, path string) error {
	env := c.invocation.env
	s, baseline, err := c.load(path)
	if err != nil {
		return errors.Join(err, c.outdateJUnit(path))
	}
	if err := c.writeJUnit(suite.Unfinished(path)); err != nil { // it is what a kill leaves
		return err
	}
	tester, err := suite.OpenTester(ctx, env, c.invocation.options, s, c.models)
	if err != nil {
		return err
	}
	defer tester.Close()

	screen := c.invocation.terminal.Screen
	c.view = suiteView{page: screen.Page(c.json), manyModels: len(c.models) > 1, runs: c.runs}
	runner := suite.Runner{
		Performer: tester,
		Dir:       env.Folder.Dir,
		Runs:      c.runs,
		Models:    c.models,
		Baseline:  baseline,
		Redact:    env.Secrets.Text,
		Events:    env.Events,
		Starting:  c.starting,
		Finished:  c.view.finished,
	}
	report := runner.Run(ctx, s)
	screen.Busy("")
	if c.json {
		c.view.totals(report)
		screen.Print("%s", rawjson.Indent(rawjson.Encode(report)))
	} else {
		c.view.report(report)
	}
	err = cmp.Or(c.writeJUnit(report), ctx.Err(), screen.Lost())
	if err == nil && !report.OK {
		return agent.ErrReported
	}
	return err
}

func (c *suiteRun) load(path string) (s *suite.Suite, baseline *suite.Report, err error) {
	if c.runs > suite.MaxRuns {
		err := fmt.Errorf("--runs is over the limit of %d", suite.MaxRuns)
		return nil, nil, fault.Usage(err, "give a smaller number")
	}
	if store.SameFile(c.junit, path) || store.SameFile(c.junit, c.baseline) {
		return nil, nil, fault.Usage(errors.New("--junit would overwrite "+c.junit), "give it a file of its own")
	}
	s, err = suite.Load(path)
	if err != nil {
		return nil, nil, err
	}
	if c.baseline != "" {
		baseline, err = suite.LoadBaseline(c.baseline)
	}
	return s, baseline, cmp.Or(err, s.Select(c.globs))
}

// outdateJUnit replaces an earlier run's report, which would pass for this one's. It leaves any other file alone,
// since the arguments may be mixed up.
func (c *suiteRun) outdateJUnit(path string) error {
	if text, _ := store.ReadText(c.junit); !suite.IsJUnit(text) || store.SameFile(c.junit, path) {
		return nil
	}
	return c.writeJUnit(suite.Unfinished(path))
}

func (c *suiteRun) writeJUnit(report *suite.Report) error {
	if c.junit == "" {
		return nil
	}
	text, err := report.JUnit()
	if err == nil {
		err = os.WriteFile(c.junit, text, 0o644)
	}
	if err != nil {
		return fault.Usage(fmt.Errorf("cannot write the JUnit report: %w", err), "check the path given to --junit")
	}
	return nil
}

func (c *suiteRun) starting(p suite.Progress) {
	label := c.view.progress(p)
	if c.invocation.output.Trace {
		c.invocation.env.Events.Sayf(trace.Note, "%s", label)
	}
	c.invocation.terminal.Screen.Busy(label)
}

// showEvents keeps the model's answers off stdout. Without a trace it shows only warnings, each once:
// the report has the rest.
func (c *suiteRun) showEvents(show trace.Sink) trace.Sink {
	once := show.Once()
	c.forgetWarnings = func() { once = show.Once() }
	return func(e trace.Event) {
		switch {
		case e.Type == trace.Text:
		case c.invocation.output.Trace && e.Type == trace.TurnEnd:
			show(trace.Event{Type: trace.Note, Text: fmt.Sprintf("answer: %q", e.Text)})
		case c.invocation.output.Trace:
			show(e)
		case e.Type == trace.Warning || e.Type == trace.Retry || e.Type == trace.Guard || e.Type == trace.Error:
			once(e)
		}
	}
}

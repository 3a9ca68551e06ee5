package flow

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync/atomic"

	"agentchat/internal/agent"
	"agentchat/internal/config"
	"agentchat/internal/tools"
)

// A Trial is a run for a test case, on the test's servers. It cannot be resumed, and has no bearing on other runs.
type Trial struct {
	Env          *agent.Env
	Options      agent.Options
	Host         *agent.Host
	Conversation *agent.Conversation
	Model        config.Resolved // for prompt steps
	Author       tools.Author
	Inputs       []string // each NAME=VALUE
}

// Try runs f, and returns its outputs or its failure as a result. An error means that it could not begin.
func (f *Flow) Try(ctx context.Context, t Trial) (tools.Result, error) {
	r := &Runner{
		flow: f, host: t.Host, env: t.Env, options: t.Options, conversation: t.Conversation,
		timeout: t.Options.Servers.ToolTimeout, settings: t.Model,
	}
	if err := r.Check(ctx); err != nil {
		return tools.Result{}, err
	}
	inputs, options, err := r.prepare(ctx, Flags{Inputs: t.Inputs, Parallel: DefaultParallel})
	if err != nil {
		return tools.Result{}, err
	}
	if err := r.complete(ctx, inputs); err != nil {
		return tools.Result{}, err
	}
	dir, err := os.MkdirTemp("", "agentchat-journal-")
	if err != nil {
		return tools.Result{}, err
	}
	defer os.RemoveAll(dir)
	journal, err := f.Begin(dir, inputs, t.Env.Secrets.Text)
	if err != nil {
		return tools.Result{}, err
	}

	var unanswered atomic.Pointer[tools.Outcome] // of a step that did not fail by its tool's own word
	options.Call = func(ctx context.Context, id string, tool *tools.Tool, args json.RawMessage) tools.Result {
		result := t.Conversation.Run(ctx, tool, tools.Call{ID: id, Args: args, Author: t.Author})
		if result.Failed && result.Outcome != tools.Answered && !wasGivenUp(ctx) {
			unanswered.Store(&result.Outcome)
		}
		return result
	}
	options.Prompt = func(ctx context.Context, id, text string) tools.Result {
		result := r.prompt(ctx, id, text)
		if result.Failed && !wasGivenUp(ctx) {
			unanswered.Store(new(tools.Unknown))
		}
		return result
	}
	outputs, err := f.Run(ctx, journal, options)
	if err == nil {
		return tools.Result{Text: string(outputs)}, nil
	}
	failure := tools.Failf("%v", err) // without its hint, which is about resuming
	if outcome := unanswered.Load(); outcome != nil {
		failure.Outcome = *outcome
	}
	return failure, nil
}

// wasGivenUp reports whether a step was cut short because another failed, and not by its timeout.
func wasGivenUp(ctx context.Context) bool { return errors.Is(context.Cause(ctx), context.Canceled) }

// Package shell is the tool that runs a command line in a folder.
package shell

import (
	"context"
	"fmt"
	"io"
	"time"

	"agentchat/internal/base/process"
	"agentchat/internal/base/redact"
	"agentchat/internal/tools"
)

const (
	// defaultTimeout is below the two minutes that hosts often give a call, so that the output still arrives.
	defaultTimeout = 100 * time.Second
	// MaxTimeout is the longest that a call may ask for.
	MaxTimeout = time.Hour
)

type runArgs struct {
	Command string  `json:"command" jsonschema:"A command line for sh, or for cmd.exe on Windows"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"In seconds (default 100, at most 3600)"`
}

type runResult struct {
	ExitCode int    `json:"exitCode"`
	Output   string `json:"output"`
}

type runner struct {
	dir     string
	secrets *redact.Redactor
	keys    redact.Fingerprints
}

// Tool returns run_command. Its commands start in dir, and neither get secrets nor give them back.
// hostKeys are hidden as well.
func Tool(dir string, secrets *redact.Redactor, hostKeys redact.Fingerprints) *tools.Tool {
	const description = "Run a shell command in the root, with no stdin. Gives its exit code, and stdout and stderr " +
		"together. Whatever it starts in the background ends with it."
	hints := tools.Hints{Destructive: true, OpenWorld: true}
	keys := append(secrets.Fingerprints(), hostKeys...)
	return tools.Define("run_command", description, hints, runner{dir, secrets, keys}.call)
}

func (r runner) call(ctx context.Context, args runArgs) tools.Result {
	if args.Command == "" {
		return tools.Failf("the command is empty; give a command line")
	}
	if args.Timeout < 0 || args.Timeout > MaxTimeout.Seconds() {
		return tools.Failf("timeout is %v; give it in seconds, up to %v", args.Timeout, MaxTimeout.Seconds())
	}
	limit := defaultTimeout
	if args.Timeout > 0 {
		limit = time.Duration(args.Timeout * float64(time.Second))
	}
	timedOut := fmt.Errorf("the command timed out after %s and was stopped; a larger timeout gives it longer", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut)
	defer cancel()

	var output clipped
	code, err := r.run(ctx, args.Command, &output)
	result := tools.Data(runResult{ExitCode: code, Output: r.secrets.Text(output.text(r.keys))})
	if err != nil {
		result.Failed = true
		result.Text = err.Error()
	}
	return result
}

// run returns once the command's whole tree has ended. The code is -1 unless the command exited by itself.
func (r runner) run(ctx context.Context, line string, output io.Writer) (code int, err error) {
	cmd := process.Shell(line)
	cmd.Dir = r.dir
	cmd.Env = process.WithoutSecrets(cmd.Environ(), r.secrets)
	exited, err := process.Run(ctx, cmd, func(from io.Reader) { _, _ = io.Copy(output, from) })
	if err != nil {
		return -1, fmt.Errorf("the command could not start: %w", err)
	}
	if !exited {
		return -1, context.Cause(ctx)
	}
	return cmd.ProcessState.ExitCode(), nil
}

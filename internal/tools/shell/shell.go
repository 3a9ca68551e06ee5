// Package shell is the tools that run command lines in a folder.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/process"
	"agentchat/internal/base/redact"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

const (
	// defaultTimeout is below the two minutes that hosts often give a call, so that the output still arrives.
	defaultTimeout = 100 * time.Second
	// MaxTimeout is the longest that a call may ask for.
	MaxTimeout = time.Hour

	firstReport = 500 * time.Millisecond // a quick command reports no progress
	reportEvery = 200 * time.Millisecond
)

// unattended keeps programs from waiting for a person. An editor leaves its file as it is.
var unattended = []string{
	"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat",
	"TERM=dumb", "GPG_TTY=", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
	"PYTHONUNBUFFERED=1", // or it would keep back what it shows a terminal at once
}

// runArgs has Sandbox for the host, which decides whether a call is confined.
type runArgs struct {
	Command    string  `json:"command" jsonschema:"A command line for bash, or for cmd.exe on Windows"`
	Timeout    float64 `json:"timeout,omitempty" jsonschema:"In seconds (default 100, at most 3600)"`
	Background bool    `json:"background,omitempty" jsonschema:"Leave it running, as for a server, and give a job id"`
	Sandbox    *bool   `json:"sandbox,omitempty" jsonschema:"false asks the user to run it outside the sandbox"`
}

type runResult struct {
	ExitCode int    `json:"exitCode"`
	Output   string `json:"output"`
}

// A Shell runs commands in one folder, and keeps their jobs.
type Shell struct {
	dir     string
	secrets *redact.Redactor
	keys    redact.Fingerprints
	jobs    jobTable
	sandbox *sandbox.Commands
}

// New returns a Shell whose commands start in dir, and neither get secrets nor give them back.
// hostKeys are hidden as well, and a confined command reads nothing that paths calls secret.
// The caller must call Close.
func New(dir string, secrets *redact.Redactor, hostKeys redact.Fingerprints, paths sensitive.Paths) *Shell {
	keys := append(secrets.Fingerprints(), hostKeys...)
	return &Shell{dir: dir, secrets: secrets, keys: keys, sandbox: sandbox.NewCommands(dir, paths)}
}

// Tools returns run_command and check_command.
func (s *Shell) Tools() []*tools.Tool {
	run := tools.DefineWithCall("run_command",
		"Run a shell command in the root, with no stdin or terminal. Gives its exit code, and stdout and stderr "+
			"together. Whatever it starts ends with it, so use background and not & for a server.",
		tools.Hints{Destructive: true, OpenWorld: true}, s.run)
	run.Slow = true
	check := tools.Define("check_command",
		"Give the state and the new output of a job that run_command started in the background, or stop it.",
		tools.Hints{ReadOnly: true}, s.check)
	return []*tools.Tool{run, check}
}

// Close ends the jobs.
func (s *Shell) Close() {
	s.jobs.close()
	s.sandbox.Close()
}

// start is the one place where a command or a job is made and started. It runs until ctx ends.
func (s *Shell) start(
	ctx context.Context, line string, limits *tools.Confinement, output io.Writer,
) (session *process.Session, err error) {
	cmd := process.Shell(line)
	cmd.Dir = s.dir
	cmd.Env = slices.Concat(process.WithoutSecrets(cmd.Environ(), s.secrets), unattended)
	if limits != nil {
		session, err = s.sandbox.Start(ctx, cmd, *limits, output)
		if err != nil {
			return nil, fmt.Errorf("the command did not run, since it could not be confined: %w; "+
				"sandbox: false asks the user to run it outside", err)
		}
		return session, nil
	}
	session, err = process.StartSession(ctx, cmd, output)
	if err != nil {
		return nil, fmt.Errorf("the command could not start: %w", err)
	}
	return session, nil
}

func (s *Shell) run(ctx context.Context, call tools.Call, args runArgs) tools.Result {
	if args.Command == "" {
		return tools.Failf("the command is empty; give a command line")
	}
	if args.Timeout < 0 || args.Timeout > MaxTimeout.Seconds() {
		return tools.Failf("timeout is %v; give it in seconds, up to %v", args.Timeout, MaxTimeout.Seconds())
	}
	limit := time.Duration(args.Timeout * float64(time.Second))
	if args.Background {
		return s.startJob(args.Command, call.Confinement, limit)
	}
	if limit == 0 {
		limit = defaultTimeout
	}
	ctx, cancel := withTimeout(ctx, limit)
	defer cancel()

	var written clipped // a program gets the bytes as they are
	shown := newTranscript(s.secrets, s.keys)
	code := -1
	session, err := s.start(ctx, args.Command, call.Confinement, io.MultiWriter(&written, shown))
	if err == nil {
		reportProgress(ctx, call.Caller, shown, session.Done())
		code, err = session.Wait()
	}
	result := tools.Data(runResult{ExitCode: code, Output: s.secrets.Text(written.text(s.keys))})
	if errors.Is(err, context.Canceled) {
		err = errors.New("the command was interrupted before it finished")
	}
	if err != nil {
		result.Failed = true
		result.Note = err.Error()
	}
	text := shown.take(true)
	if call.Confinement != nil && code > 0 {
		result.Note = sandbox.ExplainCommand(text)
	}
	return withText(result, exitLine(code), result.Note, text)
}

// withTimeout sets no time if limit is 0.
func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	timedOut := fmt.Errorf("the command timed out after %s and was stopped; a larger timeout gives it longer", limit)
	return context.WithTimeoutCause(ctx, limit, timedOut)
}

func exitLine(code int) string { return fmt.Sprint("exitCode: ", code) }

// withText gives result the text that a model reads: the parts that are not empty, one after another.
func withText(result tools.Result, parts ...string) tools.Result {
	result.Plain = true
	result.Text = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
	return result
}

// reportProgress tells caller the latest lines whenever they have changed, until done.
func reportProgress(ctx context.Context, caller *tools.Caller, output *transcript, done <-chan struct{}) {
	if caller == nil || caller.Progress == nil {
		return
	}
	last := trace.Event{Type: trace.Progress}
	for rest := firstReport; ; rest = reportEvery {
		select {
		case <-done:
			return
		case <-time.After(rest):
		}
		select {
		case <-done:
			return
		case <-output.changed:
		}
		if text := output.latest(); text != last.Text {
			last.Text = text
			last.Done++ // the protocol wants a number that grows
			caller.Progress(ctx, last)
		}
	}
}

// Agentchat puts any MCP server in the hands of any OpenAI-compatible model.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"agentchat/internal/agent"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/term"
)

// version is set by the Makefile.
var version = "dev"

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// stopLimit is how long a command has to end after SIGTERM or SIGHUP. serve-mcp gives its requests 5 s of it.
const stopLimit = 7 * time.Second

type streams struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	locale.Follow(os.Getenv)
	os.Exit(run(os.Args[1:], streams{os.Stdin, os.Stdout, os.Stderr}))
}

func run(args []string, s streams) int {
	if err := sandbox.Launch(args); err != nil {
		term.Complain(s.err, err)
		return exitFailed
	}
	slog.SetDefault(slog.New(slog.DiscardHandler)) // libraries log there, and stderr is the user's
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer endAnyway(ctx)()

	root := rootCommand(s)
	root.SetArgs(args)
	ran := trackRuns(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !*ran && !fault.IsUsage(err) { // cobra did not get as far as the command
		err = fault.Usage(err, fmt.Sprintf("see `%s --help`", cmd.CommandPath()))
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		return exitInterrupted
	case !errors.Is(err, agent.ErrReported):
		term.Complain(s.err, err)
	}
	if fault.IsUsage(err) {
		return exitUsage
	}
	return exitFailed
}

// endAnyway exits if the command outlasts ctx by stopLimit, until the returned function is called.
// Each server's watchdog then stops it, as after a kill.
func endAnyway(ctx context.Context) (disarm func()) {
	ended := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		select {
		case <-ended:
		case <-time.After(stopLimit):
			term.Rescue()
			os.Exit(exitInterrupted)
		}
	})
	return func() {
		forget()
		close(ended)
	}
}

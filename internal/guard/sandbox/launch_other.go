//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"io"
	"os/exec"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/process"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/tools"
)

var errNotLinux = errors.New("it needs Landlock, which only Linux has")

func kernelABI() (int, error) { return 0, errNotLinux }

func tryConfining() error {
	return fault.WithHint(errors.New("commands can be confined only on Linux"),
		"allow the ones that you trust, as with --allow 'run_command(go test *)'")
}

// Commands cannot be confined on this system.
type Commands struct{}

// NewCommands returns Commands that start nothing.
func NewCommands(string, sensitive.Paths) *Commands { return &Commands{} }

// Start always fails.
func (*Commands) Start(context.Context, *exec.Cmd, tools.Confinement, io.Writer) (*process.Session, error) {
	return nil, CanConfine()
}

// Close has nothing to end.
func (*Commands) Close() {}

func (launch) exec() error { return errNotLinux }

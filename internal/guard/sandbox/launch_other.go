//go:build !linux

package sandbox

import (
	"errors"

	"agentchat/internal/base/fault"
)

var errNotLinux = errors.New("it needs Landlock, which only Linux has")

func kernelABI() (int, error) { return 0, errNotLinux }

func tryConfining() error {
	return fault.WithHint(errors.New("commands can be confined only on Linux"),
		"allow the ones that you trust, as with --allow 'run_command(go test *)'")
}

func (launch) exec() error { return errNotLinux }

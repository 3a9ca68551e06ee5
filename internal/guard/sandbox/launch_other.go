//go:build !linux

package sandbox

import "errors"

var errNotLinux = errors.New("it needs Landlock, which only Linux has")

func kernelABI() (int, error) { return 0, errNotLinux }

func (launch) exec() error { return errNotLinux }

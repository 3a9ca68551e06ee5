//go:build unix

package process

import "os/exec"

// Shell returns the command that runs line in the platform's shell.
func Shell(line string) *exec.Cmd { return exec.Command("/bin/sh", "-c", line) }

//go:build unix

package process

import "os/exec"

// Shell returns the command that runs line in bash or, where there is none, in sh.
func Shell(line string) *exec.Cmd {
	for _, name := range []string{"bash", "/bin/bash"} {
		if path, err := exec.LookPath(name); err == nil {
			cmd := exec.Command(path, "-c", line)
			cmd.Args[0] = "bash" // how its errors begin
			return cmd
		}
	}
	return exec.Command("/bin/sh", "-c", line)
}

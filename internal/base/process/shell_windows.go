package process

import (
	"cmp"
	"os"
	"os/exec"
	"syscall"
)

// Shell returns the command that runs line in the platform's shell.
func Shell(line string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	// cmd.exe does not read the quoting that exec would add.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return cmd
}

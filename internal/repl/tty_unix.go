//go:build linux || darwin

package repl

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// queueKeys has the terminal keep what is typed between prompts as it is, until restore is called.
// Otherwise it would echo into the answer, and cut a pasted line at 4 KB. Ctrl-C is still a signal.
func queueKeys(tty *os.File) (restore func()) {
	fd := int(tty.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return func() {}
	}
	queued := *before
	queued.Lflag &^= unix.ICANON | unix.ECHO
	queued.Iflag &^= unix.ICRNL
	queued.Cc[unix.VMIN] = 1
	queued.Cc[unix.VTIME] = 0
	_ = unix.IoctlSetTermios(fd, setTermios, &queued)
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, before) }
}

// suspend does what Ctrl-Z does outside raw mode, and returns once the shell has brought us back.
// The library's own version hangs where there is no job control.
func suspend() {
	_ = syscall.Kill(0, syscall.SIGTSTP)
	time.Sleep(keyWait) // the signal may reach another thread first
}

//go:build linux || darwin

package term

import (
	"errors"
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

// inputPending returns a function that waits for input on tty without reading it. On macOS, poll does not work on one.
func inputPending(tty *os.File) func(wait time.Duration) bool {
	fd := int(tty.Fd())
	return func(wait time.Duration) bool {
		deadline := time.Now().Add(wait)
		for {
			var set unix.FdSet
			set.Set(fd)
			left := unix.NsecToTimeval(max(0, time.Until(deadline)).Nanoseconds())
			ready, err := unix.Select(fd+1, &set, nil, nil, &left)
			if !errors.Is(err, unix.EINTR) {
				return ready > 0
			}
		}
	}
}

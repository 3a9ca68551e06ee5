//go:build unix

package process

import (
	"errors"
	"syscall"
)

// maxDrain is more than a pipe holds. It keeps a program that never pauses from holding up DrainStderr.
const maxDrain = 1 << 20

// copyStderr returns when no process holds the pipe any more, or it is closed.
func (p *Piped) copyStderr() {
	pipe, err := p.stderr.SyscallConn()
	for ended := false; err == nil && !ended; {
		err = pipe.Read(func(fd uintptr) bool {
			n, err := p.readStderr(fd)
			if errors.Is(err, syscall.EAGAIN) {
				return false
			}
			ended = n <= 0 && !errors.Is(err, syscall.EINTR)
			return true
		})
	}
}

// DrainStderr returns once all that the program has written to stderr so far has been passed on.
func (p *Piped) DrainStderr() {
	pipe, err := p.stderr.SyscallConn()
	if err != nil {
		return
	}
	_ = pipe.Control(func(fd uintptr) { // a closed pipe has nothing left
		for total := 0; total < maxDrain; {
			n, _ := p.readStderr(fd)
			if n <= 0 {
				return
			}
			total += n
		}
	})
}

// readStderr passes on one piece. It never waits for the program, since os.Pipe does not block.
func (p *Piped) readStderr(fd uintptr) (int, error) {
	p.reading.Lock()
	defer p.reading.Unlock()
	if p.buffer == nil {
		p.buffer = make([]byte, 4<<10)
	}
	n, err := syscall.Read(int(fd), p.buffer)
	if n > 0 {
		_, _ = p.stderrTo.Write(p.buffer[:n])
	}
	return n, err
}

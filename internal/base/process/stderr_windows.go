package process

import (
	"io"
	"time"
)

// copyStderr returns when no process holds the pipe any more, or it is closed.
func (p *Piped) copyStderr() { _, _ = io.Copy(p.stderrTo, p.stderr) }

// DrainStderr gives the reader a moment to catch up. Windows cannot look into a pipe that is being read.
func (p *Piped) DrainStderr() { time.Sleep(time.Millisecond) }

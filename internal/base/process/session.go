package process

import (
	"context"
	"io"
	"os/exec"
	"time"
)

// A Session is a running command with no terminal and no input. Unlike in a Tree, even the daemons
// that it starts end with it, as they do when agentchat is killed.
type Session struct {
	done    chan struct{}
	code    int
	stopped error
	ended   time.Time
}

// StartSession starts cmd, and stops it when ctx ends. output gets stdout and stderr together.
func StartSession(ctx context.Context, cmd *exec.Cmd, output io.Writer) (*Session, error) {
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = stopWait // the output may have been handed to a process that is not ours
	wait, stop, err := startSession(cmd)
	if err != nil {
		return nil, err
	}
	exitCode := func() int {
		wait()
		return cmd.ProcessState.ExitCode()
	}
	return Follow(ctx, exitCode, stop), nil
}

// Follow makes a Session of a command that was started elsewhere. wait returns its exit code once all of it has ended.
func Follow(ctx context.Context, wait func() int, stop func()) *Session {
	s := &Session{done: make(chan struct{})}
	unlink := context.AfterFunc(ctx, stop)
	go func() {
		defer close(s.done)
		s.code = wait()
		s.ended = time.Now()
		if !unlink() {
			s.code = -1
			s.stopped = context.Cause(ctx)
		}
	}()
	return s
}

// Ended returns when all of the session had ended, or the zero time while it runs.
func (s *Session) Ended() time.Time {
	select {
	case <-s.done:
		return s.ended
	default:
		return time.Time{}
	}
}

// Done is closed when all of the session has ended, and its output is written.
func (s *Session) Done() <-chan struct{} { return s.done }

// Wait returns the exit code or, for a session that was stopped, -1 and the cause.
func (s *Session) Wait() (code int, stopped error) {
	<-s.done
	return s.code, s.stopped
}

// Package process runs a program so that it, and everything that it starts, can be ended together.
package process

import (
	"cmp"
	"os/exec"
	"sync"
	"time"
)

// stopWait is the time that a process gets at each stage of being stopped.
const stopWait = 2 * time.Second

// A Tree is a running program and its descendants. Ctrl-C does not reach them, and they do not outlive agentchat.
type Tree struct {
	group    *group
	exited   chan struct{}
	stopping sync.Once
}

// Start starts cmd with the streams that it has. The caller must call Stop, even if the program exits.
func Start(cmd *exec.Cmd) (*Tree, error) {
	cmd.WaitDelay = cmp.Or(cmd.WaitDelay, stopWait) // a descendant may keep the output open
	group, err := startInGroup(cmd)
	if err != nil {
		return nil, err
	}
	t := &Tree{group: group, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the status stays in ProcessState
		close(t.exited)
	}()
	return t, nil
}

// Exited is closed when the program itself has ended. Its status is then in the command's ProcessState.
func (t *Tree) Exited() <-chan struct{} { return t.exited }

// Stop asks the whole tree to end. It kills what is left once the program has exited and
// every channel of finished is closed, or after two seconds.
func (t *Tree) Stop(finished ...<-chan struct{}) {
	t.stopping.Do(func() {
		t.group.terminate()
		within(stopWait, append(finished, t.exited)...)
		t.group.kill()
		within(stopWait, t.exited)
	})
}

// within reports whether all the signals come before the time is up.
func within(limit time.Duration, signals ...<-chan struct{}) bool {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	for _, signal := range signals {
		select {
		case <-signal:
		case <-timeout.C:
			return false
		}
	}
	return true
}

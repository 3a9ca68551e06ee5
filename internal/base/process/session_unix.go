//go:build unix

package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A session is led by a keeper, which is this executable under another name. The keeper runs the command, and ends
// all that is left when the command exits or its own input ends, which it does however agentchat goes.
const keeperName = "agentchat-keeper"

const (
	termWait  = time.Second // from SIGTERM to SIGKILL
	sweepRest = 10 * time.Millisecond
)

// The keeper takes over here, so that it spares each command most of the program's start-up.
func init() {
	if len(os.Args) > 2 && os.Args[0] == keeperName {
		syscall.Exit(Keep(os.Args[1], os.Args[2:]))
	}
}

func startSession(cmd *exec.Cmd) (wait, stop func(), _ error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, nil, err
	}
	cmd.Args = append([]string{keeperName, cmd.Path}, cmd.Args...)
	cmd.Path = self
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	return func() { _ = cmd.Wait() }, func() { _ = lifeline.Close() }, nil
}

// Keep makes this process the keeper of a program, and returns its exit code as a shell would give it.
func Keep(path string, args []string) (code int) {
	adoptOrphans()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	// In a group of its own, so that its `kill 0` misses the keeper.
	cmd := &exec.Cmd{Path: path, Args: args, Stdout: os.Stdout, Stderr: os.Stderr}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	pid := cmd.Process.Pid
	exited := make(chan int, 1)
	go reap(pid, exited)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop <- syscall.SIGHUP
	}()
	select {
	case code = <-exited:
		if sweep(pid, 0, drainWait) { // as with `> >(tee log)`, a child may be about to finish
			return code
		}
	case <-stop:
		code = 128 + int(syscall.SIGTERM)
	}
	signalAll(pid, syscall.SIGTERM)
	if !sweep(pid, syscall.SIGCONT, termWait) { // a suspended process must run to see the signal
		sweep(pid, syscall.SIGKILL, termWait)
	}
	return code
}

// reap collects every child, adopted ones too, and reports the exit code of pid.
func reap(pid int, exited chan<- int) {
	for {
		var status syscall.WaitStatus
		child, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case child == pid && status.Signaled():
			exited <- 128 + int(status.Signal())
		case child == pid:
			exited <- status.ExitStatus()
		}
	}
}

// sweep keeps sending sig to what is left, and reports whether all of it ended within limit.
func sweep(group int, sig syscall.Signal, limit time.Duration) bool {
	deadline := time.Now().Add(limit)
	for signalAll(group, sig) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(sweepRest)
	}
	return true
}

// signalAll signals the command's group, and whatever has left that. It reports whether there was anything.
func signalAll(group int, sig syscall.Signal) (found bool) {
	others := kept() // first, while parents still lead to their children
	found = syscall.Kill(-group, sig) == nil
	for _, p := range others {
		if p.group != group && syscall.Kill(p.id, sig) == nil {
			found = true
		}
	}
	return found
}

// A member is a row of the system's table of processes.
type member struct{ id, parent, group, session int }

// kept returns the processes of the keeper's session, and all their descendants.
func kept() (found []member) {
	self := os.Getpid()
	children := map[int][]member{}
	for _, p := range processes() {
		switch {
		case p.id == self:
		case p.session == self, p.parent == self:
			found = append(found, p)
		default:
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].id]...)
	}
	return found
}

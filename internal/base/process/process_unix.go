//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

// watch closes a process group when its input ends, which happens only if agentchat dies without doing so.
const watch = `trap '' TERM INT HUP; read _; sleep 2; kill -TERM 0; sleep 2; kill -KILL 0`

// A group is a process group of its own, so that Ctrl-C does not reach the program. It is led by a
// watchdog, a small shell that outlives a SIGKILL of agentchat and keeps the group's id from being reused.
type group struct {
	id       int
	program  *os.Process
	watchdog *exec.Cmd // nil on a system with no shell
}

// Command returns the command that runs words, taken literally. A PATH in env is searched before ours.
func Command(words []string, env map[string]string) *exec.Cmd {
	return exec.Command(program(words[0], env), words[1:]...)
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	g := &group{}
	watchdog := exec.Command("/bin/sh", "-c", watch)
	watchdog.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	watchdog.Dir = "/"
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		g.id = watchdog.Process.Pid
		g.watchdog = watchdog
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	g.program = cmd.Process
	if g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}

func (g *group) signal(sig syscall.Signal) {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, sig)
	}
	// A program that made a group of its own is followed there, while it is still ours to signal.
	if g.program != nil && g.program.Pid != g.id && g.program.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-g.program.Pid, sig)
	}
}

package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentchat/internal/base/process"
)

// The names under which agentchat runs itself inside the namespaces.
const (
	self       = "/proc/self/exe"
	holderName = "agentchat-sandbox"

	killWait = 3 * time.Second // more than a keeper takes to end its command
)

// They take over here, which spares each command much of the program's start-up. Each is the first process of a
// PID namespace, so that nothing outlives it.
func init() {
	switch {
	case len(os.Args) != 2:
	case os.Args[0] == holderName && os.Getpid() == 1:
		hold(os.Args[1])
		syscall.Exit(0)
	case os.Args[0] == commandName && os.Getpid() == 1:
		syscall.Exit(launchCommand())
	}
}

// hold starts a command for each request, until the server has gone.
func hold(scratch string) {
	err := raiseLoopback()
	tell(os.Stdin, err)
	for err == nil {
		var files []*os.File
		files, err = receiveFiles(3)
		if err == nil {
			go supervise(files[0], files[1], files[2])
		}
	}
	_ = unix.Kill(-1, unix.SIGKILL) // only this namespace
	for range 3 {                   // a dying command may still add a file
		if os.RemoveAll(scratch) == nil {
			return
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("raising the loopback", unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func receiveFiles(count int) (files []*os.File, _ error) {
	rights := make([]byte, unix.CmsgSpace(4*count))
	_, size, _, _, err := unix.Recvmsg(0, []byte{0}, rights, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receiveFiles(count)
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("the server has gone")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != count {
		return nil, errors.New("the request is cut short")
	}
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "request"))
	}
	return files, nil
}

// supervise runs one launcher, and reports its exit code once all of its namespace is gone.
func supervise(orders, output, control *os.File) {
	defer control.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{commandName, "-"}, Stdout: output, Stderr: output}
	cmd.ExtraFiles = []*os.File{orders, control}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWPID}
	lifeline, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	_ = orders.Close()
	_ = output.Close()
	if err != nil {
		tell(control, err)
		return
	}
	go func() {
		_, _ = control.Read([]byte{0})
		_ = lifeline.Close()
		time.AfterFunc(killWait, func() { _ = cmd.Process.Kill() })
	}()
	_ = cmd.Wait()
	_, _ = control.Write([]byte{byte(cmd.ProcessState.ExitCode())})
}

// launchCommand confines this process, and then keeps the command as any other is kept.
func launchCommand() (code int) {
	runtime.LockOSThread() // capabilities and the filter belong to the thread, which starts the command
	orders := os.NewFile(3, "orders")
	control := os.NewFile(4, "control")
	var c command
	err := gob.NewDecoder(orders).Decode(&c)
	if err == nil {
		err = c.confine()
	}
	tell(control, err)
	if errors.Join(err, orders.Close(), control.Close()) != nil {
		return 1
	}
	os.Clearenv()
	for _, entry := range c.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // one with no name is of no use
	}
	return process.Keep(c.Path, c.Args)
}

func (c command) confine() error {
	// Our other threads keep their capabilities, and /proc/1/exe leads outside, so the command must not reach us.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := c.mount(); err != nil {
		return err
	}
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // past the last
			break
		}
		if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	return restrict(c.rules(), 0, true)
}

// rules freeze the mounts, which decide what is seen and changed, and close the sockets of programs outside.
func (c command) rules() []landlock.Rule {
	private := landlock.AccessFSSet(writeDir)
	isInPrivate := func(path string) bool {
		return slices.ContainsFunc(privateFolders, func(folder string) bool { return isWithin(folder, path) })
	}
	if isInPrivate(c.Dir) || slices.ContainsFunc(c.View.Readable, isInPrivate) { // a right holds for all below
		private &^= ll.AccessFSResolveUnix
	}
	return []landlock.Rule{
		landlock.PathAccess(readDir, "/"),
		landlock.PathAccess(writeDir&^ll.AccessFSResolveUnix, c.Dir),
		landlock.PathAccess(private, privateFolders...),
		landlock.PathAccess(readFile|ll.AccessFSWriteFile|ll.AccessFSTruncate|ll.AccessFSIoctlDev, "/dev"),
	}
}

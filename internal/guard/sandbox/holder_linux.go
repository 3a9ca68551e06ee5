package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentchat/internal/base/process"
)

// A holder is the process that owns the user and network namespaces of a folder's commands. It starts each of them,
// because a Go program has threads and so cannot join a user namespace.
type holder struct {
	dir, scratch string
	requests     *os.File // closing it ends the holder, and all that it started
	exited       chan struct{}
}

// closeWait is how long Close waits for the private folders to be removed. The holder goes on after that.
const closeWait = 2 * time.Second

// makeScratch makes the private folders, outside dir so that they are not taken for the user's work.
func makeScratch(dir string) (string, error) {
	for _, parent := range []string{os.TempDir(), "/var/tmp", "/tmp"} {
		if !filepath.IsAbs(parent) || dir != "" && Contains(dir, parent) {
			continue
		}
		scratch, err := os.MkdirTemp(resolved(parent), "agentchat-sandbox-")
		if err != nil {
			continue
		}
		for _, name := range []string{"root", "tmp", "shm", "cache"} {
			err = errors.Join(err, os.Mkdir(filepath.Join(scratch, name), 0o700))
		}
		return scratch, err
	}
	return "", errors.New("there is no temp folder; set TMPDIR to one outside the working folder that you can write")
}

func startHolder(dir string) (*holder, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	scratch, err := makeScratch(dir)
	if err != nil {
		return nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	cmd := &exec.Cmd{Path: self, Args: []string{holderName, scratch}, Env: []string{}, Dir: "/", Stdin: theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:      true,
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWPID,
		UidMappings: sameIDs(os.Geteuid(), "/proc/self/uid_map"),
		GidMappings: sameIDs(os.Getegid(), "/proc/self/gid_map"),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_SETPCAP},
	}
	err = cmd.Start()
	_ = theirs.Close()
	h := &holder{dir: dir, scratch: scratch, requests: ours, exited: make(chan struct{})}
	if err != nil {
		close(h.exited)
		h.close()
		return nil, fmt.Errorf("the system refuses a user namespace: %w", errors.Unwrap(err))
	}
	go func() {
		_ = cmd.Wait()
		close(h.exited)
	}()
	if err := hear(ours); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

// sameIDs keeps the user's id inside. Root may keep all that there are, so that files show their true owners.
func sameIDs(own int, mapFile string) (ids []syscall.SysProcIDMap) {
	text, err := os.ReadFile(mapFile)
	if err != nil || os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ids
}

func (h *holder) hasExited() bool {
	select {
	case <-h.exited:
		return true
	default:
		return false
	}
}

func (h *holder) close() {
	_ = h.requests.Close()
	select {
	case <-h.exited:
		_ = os.RemoveAll(h.scratch) // in case it was killed
	case <-time.After(closeWait):
	}
}

// run has the holder start a launcher. On the control socket, the launcher says whether it is confined and the
// holder then gives the exit code; a byte from us, or our end, stops the command.
func (h *holder) run(ctx context.Context, orders *os.File, output io.Writer) (*process.Session, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	control, theirs, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, reader.Close(), writer.Close())
	}
	files := unix.UnixRights(int(orders.Fd()), int(writer.Fd()), int(theirs.Fd()))
	err = unix.Sendmsg(int(h.requests.Fd()), []byte{0}, files, nil, unix.MSG_NOSIGNAL)
	_ = writer.Close()
	_ = theirs.Close()
	if err == nil {
		err = hear(control)
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close(), control.Close())
	}
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, reader)
		close(drained)
	}()
	wait := func() int {
		code := []byte{128 + byte(unix.SIGKILL)} // which stays if the holder has died
		_, _ = control.Read(code)
		_ = control.Close()
		_ = reader.SetReadDeadline(time.Now().Add(closeWait)) // the output may have been handed to a job
		<-drained
		_ = reader.Close()
		return int(code[0])
	}
	stop := func() { _, _ = control.Write([]byte{0}) }
	return process.Follow(ctx, wait, stop), nil
}

func socketPair() (ours, theirs *os.File, _ error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

const ready = "ready"

// tell says to the other end, which calls hear, how setting up went.
func tell(socket *os.File, err error) {
	message := ready
	if err != nil {
		message = err.Error()
	}
	_, _ = socket.WriteString(message) // if it has gone, so will we
}

func hear(socket *os.File) error {
	message := make([]byte, 2*unix.PathMax)
	n, _ := socket.Read(message)
	switch {
	case n <= 1: // at most an exit code
		return errors.New("the sandbox ended while it was being set up")
	case string(message[:n]) != ready:
		return fmt.Errorf("setting up the sandbox: %s", message[:n])
	}
	return nil
}

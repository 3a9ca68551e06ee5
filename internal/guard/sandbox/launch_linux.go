package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	// Of /proc, only what describes the machine and this process: other command lines may hold tokens.
	// resolv.conf is named because it is often a link out of /etc.
	systemPaths = `/usr /bin /sbin /lib /lib32 /lib64 /opt /etc /etc/resolv.conf /nix/store /snap
		/sys/devices/system/cpu /sys/fs/cgroup
		/proc/self /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /proc/sys`
	// Not /dev/tty, through which a server could answer the user's questions.
	devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom"
	// Python's multiprocessing and browsers keep their locks and shared memory here.
	sharedMemory = "/dev/shm"

	readFile  = ll.AccessFSExecute | ll.AccessFSReadFile
	readDir   = readFile | ll.AccessFSReadDir
	writeFile = readFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
	writeDir  = writeFile | ll.AccessFSReadDir | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

func kernelABI() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case err != nil:
		return 0, errors.New("this kernel has no Landlock, or it is turned off")
	case abi < abiTruncate:
		return 0, fmt.Errorf("it needs Landlock ABI %d (Linux 6.2), and this kernel has %d", abiTruncate, abi)
	case auditArch() == 0:
		return 0, fmt.Errorf("there is no socket filter for %s", runtime.GOARCH)
	}
	if _, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0); err != nil {
		return 0, errors.New("this kernel has no seccomp")
	}
	return abi, nil
}

// exec gives up this process's rights and runs the server in its place. It returns only on failure.
func (l launch) exec() error {
	runtime.LockOSThread() // capabilities and the filter belong to the thread, which exec keeps
	// Root keeps the right to pass over file modes, for mounted folders: Landlock still applies.
	if err := restrict(l.rules(), 1<<unix.CAP_DAC_OVERRIDE, l.Policy.Net); err != nil {
		return err
	}
	return unix.Exec(l.Path, l.Args, os.Environ())
}

// restrict leaves this thread only rules, the given capabilities and, with net, IP sockets.
func restrict(rules []landlock.Rule, capabilities uint32, net bool) error {
	abi, err := kernelABI()
	if err != nil {
		return err
	}
	rights := landlock.V11
	rights.HandledAccessNet = 0 // the filter does that, for every protocol and on every kernel
	// Best effort leaves out only what came after the least ABI that kernelABI accepts. It also sets no_new_privs.
	if err := rights.BestEffort().Restrict(rules...); err != nil {
		return err
	}
	if err := dropCapabilities(capabilities); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := filterSockets(families(net, abi)); err != nil {
		return fmt.Errorf("filtering sockets: %w", err)
	}
	return nil
}

func (l launch) rules() (rules []landlock.Rule) {
	grant := func(paths, closed []string, onFile, onDir landlock.AccessFSSet) {
		for _, path := range paths {
			rules = append(rules, rulesExcept(resolved(path), closed, onFile, onDir)...)
		}
	}
	system := slices.Concat(strings.Fields(systemPaths), l.Program)
	grant(system, append(slices.Clone(l.Policy.Closed), l.Home), readFile, readDir)
	grant(strings.Fields(devices), nil, writeFile, 0)
	grant([]string{sharedMemory}, append(slices.Clone(l.Policy.Closed), l.Home), writeFile, writeDir)
	grant(l.Policy.Read, l.Policy.Closed, readFile, readDir)
	grant(l.Policy.Write, l.Policy.Closed, writeFile, writeDir)
	return rules
}

// rulesExcept grants path without the closed folders below it. Landlock has no way to deny, so a folder
// on the way to a closed one can only be listed, and each of its other entries is granted by itself.
func rulesExcept(path string, closed []string, onFile, onDir landlock.AccessFSSet) []landlock.Rule {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 { // a rule would apply to the link's target
		return nil
	}
	if !info.IsDir() {
		return []landlock.Rule{landlock.PathAccess(onFile, path).IgnoreIfMissing()}
	}
	var below []string
	for _, dir := range closed {
		if dir != "" && Contains(path, dir) && !Contains(dir, path) {
			below = append(below, resolved(dir))
		}
	}
	if below == nil {
		return []landlock.Rule{landlock.PathAccess(onDir, path).IgnoreIfMissing()}
	}
	rules := []landlock.Rule{landlock.PathAccess(ll.AccessFSReadDir, path)}
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); !slices.Contains(below, child) {
			rules = append(rules, rulesExcept(child, below, onFile, onDir)...)
		}
	}
	return rules
}

// dropCapabilities matters for root, who could otherwise read our environment or load a module.
func dropCapabilities(except uint32) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	kept := sets[0].Permitted & except
	sets = [2]unix.CapUserData{{Permitted: kept, Effective: kept}}
	return unix.Capset(&header, &sets[0])
}

package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// families returns the kinds of socket that a server may make.
func families(net bool, abi int) []uint32 {
	allowed := []uint32{unix.AF_NETLINK} // runtimes list the interfaces with it
	if net {
		allowed = append(allowed, unix.AF_INET, unix.AF_INET6)
	}
	// An older Landlock cannot tell the server's own sockets from Docker's or the desktop's, which run anything.
	if abi >= abiUnix {
		allowed = append(allowed, unix.AF_UNIX)
	}
	return allowed
}

// auditArch names this machine to seccomp. These are little-endian and have no socketcall, as the filter assumes.
func auditArch() uint32 {
	return map[string]uint32{
		"amd64":   unix.AUDIT_ARCH_X86_64,
		"arm64":   unix.AUDIT_ARCH_AARCH64,
		"riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
}

// filterSockets makes socket(2) fail for all but the allowed families, and closes the ways around that call.
func filterSockets(allowed []uint32) error {
	const (
		// Offsets in seccomp_data.
		number        = 0
		arch          = 4
		firstArgument = 16

		x32 = 1 << 30 // marks the calls of a second ABI on amd64

		pass   = unix.SECCOMP_RET_ALLOW
		deny   = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
		absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	answerIf := func(test uint16, value, action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: 1})
		answer(action)
	}
	answerUnless := func(value, action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: 1})
		answer(action)
	}

	load(arch)
	answerUnless(auditArch(), absent)
	load(number)
	answerIf(unix.BPF_JGE, x32, absent)
	answerIf(unix.BPF_JEQ, unix.SYS_IO_URING_SETUP, absent) // a ring can make sockets
	answerIf(unix.BPF_JEQ, unix.SYS_KEYCTL, absent)         // keyrings are not files, so Landlock leaves them open
	answerUnless(unix.SYS_SOCKET, pass)
	load(firstArgument)
	for _, family := range allowed {
		answerIf(unix.BPF_JEQ, family, pass)
	}
	answer(deny)
	return installFilter(program)
}

func installFilter(program []unix.SockFilter) error {
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL,
		unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&filter)))
	if errno != 0 {
		return errno
	}
	return nil
}

package main

import "golang.org/x/sys/unix"

// hasLandlock asks the kernel, so that a sandbox that agentchat has broken fails its test and is not skipped.
func hasLandlock() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= 3
}

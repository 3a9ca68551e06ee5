//go:build !linux && !darwin

package term

import (
	"os"
	"time"
)

// A Windows console already keeps keys as they are until they are read, and has no job control.

func queueKeys(*os.File) (restore func()) { return func() {} }

func suspend() {}

// inputPending returns nil, so keys are read only at a prompt: a read of the console cannot be taken back.
func inputPending(*os.File) func(time.Duration) bool { return nil }

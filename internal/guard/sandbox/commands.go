package sandbox

import "sync"

// CanConfine says why commands cannot be confined here, or returns nil. The first call finds out by trying.
func CanConfine() error { return canConfine() }

var canConfine = sync.OnceValue(tryConfining)

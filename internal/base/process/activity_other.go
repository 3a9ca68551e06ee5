//go:build !linux

package process

// Activity returns "", since this system does not tell what other processes write.
func Activity(string) string { return "" }

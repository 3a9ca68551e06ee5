package guard

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"agentchat/internal/base/store"
)

// logHold is how long a log stays open for more lines. It is short, because Windows cannot rename an open file.
const logHold = 100 * time.Millisecond

// A logFile takes lines. Any number of processes can share it and rotate it.
type logFile struct {
	path string

	mu   sync.Mutex
	file *os.File // nil between bursts
}

func (l *logFile) append(line string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isUsable() {
		if err := l.reopen(); err != nil {
			return err
		}
	}
	_, err := l.file.WriteString(line)
	return err
}

// isUsable reports whether the open file is still the log, and has room.
func (l *logFile) isUsable() bool {
	open, err := l.file.Stat() // which fails for nil
	if err != nil {
		return false
	}
	named, err := os.Stat(l.path)
	return err == nil && os.SameFile(open, named) && named.Size() <= maxAuditFile
}

func (l *logFile) reopen() (err error) {
	l.close()
	if isFull(os.Stat(l.path)) {
		_ = store.Locked(l.path, l.rotate) // the next line tries again
	}
	_ = os.MkdirAll(filepath.Dir(l.path), 0o700) // opening reports the failure
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	time.AfterFunc(logHold, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.close()
	})
	return err
}

func (l *logFile) close() {
	if l.file != nil {
		_ = l.file.Close() // each write has reported its own failure
		l.file = nil
	}
}

// rotate looks again, since another process may just have done so, and its new file must not replace the full one.
func (l *logFile) rotate() error {
	if !isFull(os.Stat(l.path)) {
		return nil
	}
	return os.Rename(l.path, l.path+olderSuffix)
}

func isFull(info os.FileInfo, err error) bool { return err == nil && info.Size() > maxAuditFile }

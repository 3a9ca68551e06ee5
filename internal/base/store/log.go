package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// The lock is a file of its own because Windows lets nobody else read a locked file.
const lockSuffix = ".lock"

// ErrBusy says that another process has the log open.
var ErrBusy = errors.New("it is open in another process")

// A Log is a file of JSON lines that one process appends to.
type Log struct {
	file    io.WriteCloser
	lock    *flock.Flock
	pending []byte // what a full disk has not taken yet
}

// OpenLog opens or creates the log at path, and keeps other writers out until Close.
func OpenLog(path string) (*Log, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + lockSuffix)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, ErrBusy
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	log := &Log{file: file, lock: lock}
	if endsMidLine(file) {
		log.pending = []byte("\n") // a torn line must not swallow the next one
	}
	return log, nil
}

func endsMidLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Append adds one line. If that fails, the next Append carries on from the very byte where it stopped.
func (l *Log) Append(line []byte) error {
	l.pending = append(l.pending, line...)
	l.pending = append(l.pending, '\n')
	return l.flush()
}

func (l *Log) flush() error {
	if len(l.pending) == 0 {
		return nil
	}
	n, err := l.file.Write(l.pending)
	l.pending = l.pending[n:]
	if len(l.pending) == 0 {
		l.pending = nil
	}
	return err
}

// Sync makes what was appended survive a power cut.
func (l *Log) Sync() error {
	if file, ok := l.file.(*os.File); ok {
		return file.Sync()
	}
	return nil
}

// Close makes a last try at anything unwritten, and lets other writers in.
func (l *Log) Close() error { return errors.Join(l.flush(), l.file.Close(), l.lock.Close()) }

// RemoveLog deletes the log at path, unless it is open.
func RemoveLog(path string) error {
	log, err := OpenLog(path)
	if err != nil {
		return err
	}
	return errors.Join(log.Close(), os.Remove(path), os.Remove(path+lockSuffix))
}

// ReadLog yields the records of the log at path. It passes over torn lines, and ends after an error.
func ReadLog[T any](path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for line, err := range ReadLines(path) {
			var record T
			if err == nil && json.Unmarshal(line, &record) != nil {
				continue
			}
			if !yield(record, err) {
				return
			}
		}
	}
}

// ReadLines yields every line of the log at path, torn or not. It ends after an error.
func ReadLines(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		lines := bufio.NewReader(file)
		for err == nil {
			var line []byte
			line, err = lines.ReadBytes('\n')
			if len(line) > 0 && !yield(line, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, err)
		}
	}
}

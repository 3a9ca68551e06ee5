// Package store reads the files that people write and keeps the files that agentchat writes:
// private, versioned, and never half-written.
package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
)

const (
	lockWait   = 10 * time.Second
	renameWait = 2 * time.Second
)

// Write replaces path with data in one step. The file and any new folders are private.
func Write(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // people link their config files into a dotfiles folder
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// rename waits out Windows, which refuses to replace a file while a reader or a virus scanner has it open.
func rename(from, to string) error {
	work := func() error { return os.Rename(from, to) }
	if runtime.GOOS == "windows" {
		return retry(renameWait, work)
	}
	return work()
}

func retry(wait time.Duration, work func() error) error {
	deadline := time.Now().Add(wait)
	for {
		err := work()
		if err == nil || errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load returns the value that Save wrote at path, or the zero value if there is no file.
func Load[T any](path string, version int) (T, error) {
	var stored envelope[json.RawMessage]
	var value T
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return value, damaged(path, err)
	}
	if err := CheckVersion(path, stored.Version, version); err != nil {
		return value, err
	}
	if err := json.Unmarshal(stored.Data, &value); err != nil {
		return value, damaged(path, err)
	}
	return value, nil
}

func damaged(path string, err error) error {
	return fault.Usage(fmt.Errorf("%s is damaged: %w", path, err), "repair the file or remove it")
}

// Save writes value at path with its format version.
func Save[T any](path string, version int, value T) error {
	return Write(path, append(rawjson.Encode(envelope[T]{version, value}), '\n'))
}

// Update loads, changes and saves the value at path while other processes wait.
func Update[T any](path string, version int, change func(*T)) error {
	return Locked(path, func() error {
		value, err := Load[T](path, version)
		if err != nil {
			return err
		}
		change(&value)
		return Save(path, version, value)
	})
}

// Locked runs work while no other process runs Locked for the same path.
func Locked(path string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(path + lockSuffix)
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer lock.Close()
	return work()
}

// CheckVersion refuses a file that a later release wrote, so that it is not misread or overwritten.
func CheckVersion(path string, found, known int) error {
	if found > known {
		err := fmt.Errorf("%s has format %d, and this release reads up to %d", path, found, known)
		return fault.Usage(err, "upgrade agentchat")
	}
	return nil
}

// Digest names text by its content, in a form that is safe in a file name.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

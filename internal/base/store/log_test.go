package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func openLog(t *testing.T, path string) *Log {
	t.Helper()
	log, err := OpenLog(path)
	must(t, err)
	return log
}

func wantRecords(t *testing.T, path string, want ...string) {
	t.Helper()
	var got []string
	for record, err := range ReadLog[string](path) {
		must(t, err)
		got = append(got, record)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATornLastLineCostsOnlyItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(path, []byte("\"one\"\n\"tw"), 0o600))
	wantRecords(t, path, "one")
	log := openLog(t, path)
	must(t, log.Append([]byte(`"three"`)), log.Sync())
	wantRecords(t, path, "one", "three")
	must(t, log.Close())
}

// A disk takes room more bytes.
type disk struct {
	io.WriteCloser
	room int
}

func (d *disk) Write(p []byte) (int, error) {
	n, err := d.WriteCloser.Write(p[:min(len(p), d.room)])
	if d.room -= n; n < len(p) {
		err = syscall.ENOSPC
	}
	return n, err
}

func TestAFullDisk(t *testing.T) {
	for name, c := range map[string]struct {
		freed int
		want  []string
	}{
		"room is made":  {100, []string{"one", "two", "three", "later"}},
		"it stays full": {0, []string{"one", "later"}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "log")
			log := openLog(t, path)
			full := &disk{log.file, len("\"one\"\n\"tw")}
			log.file = full
			must(t, log.Append([]byte(`"one"`)))
			for _, line := range []string{`"two"`, `"three"`} {
				if err := log.Append([]byte(line)); !errors.Is(err, syscall.ENOSPC) {
					t.Errorf("appending %s: %v", line, err)
				}
			}
			full.room = c.freed
			if err := log.Close(); (err == nil) != (c.freed > 0) {
				t.Errorf("closing: %v", err)
			}
			log = openLog(t, path)
			must(t, log.Append([]byte(`"later"`)), log.Close())
			wantRecords(t, path, c.want...)
		})
	}
}

func TestASecondOpenerIsKeptOut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "log")
	log := openLog(t, path)
	must(t, log.Append([]byte(`"one"`)))
	wantPrivate(t, path)
	if _, err := OpenLog(path); !errors.Is(err, ErrBusy) || !errors.Is(RemoveLog(path), ErrBusy) {
		t.Errorf("an open log was opened (%v) or removed", err)
	}
	wantRecords(t, path, "one")
	must(t, log.Close(), RemoveLog(path))

	left, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	for _, err = range ReadLog[string](path) {
		continue
	}
	if len(left) > 0 || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after removal %v is left, and reading gives %v", left, err)
	}
}

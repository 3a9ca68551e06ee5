package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/store"
)

// ApprovalLife is how long a host has to send an approved call again.
const ApprovalLife = 10 * time.Minute

const (
	waitingVersion      = 1
	waitingLife         = time.Hour
	maxWaitingPerClient = 50 // so that one client cannot push out another's
	maxWaitingSize      = 1 << 20

	waitingSuffix  = ".waiting"
	approvedSuffix = ".approved"
)

// Approvals is the folder where calls wait for the user when a host cannot ask. Any number of processes may share it.
type Approvals struct{ Dir string }

// A WaitingCall was refused because its host could not ask.
type WaitingCall struct {
	Time   time.Time  `json:"time"`
	Client string     `json:"client"`
	Lines  []ask.Line `json:"-"` // the guard's question

	name string // of its file: the digests of its client's token and of the call
}

// storedCall is a WaitingCall on disk, where the kinds of lines have names that will not change.
type storedCall struct {
	WaitingCall
	Question []storedLine `json:"question"`
}

type storedLine struct {
	Kind   string `json:"kind"`
	Text   string `json:"text"`
	Number int    `json:"number,omitempty"`
}

var lineKinds = map[ask.Kind]string{
	ask.Prose: "prose", ask.Field: "field", ask.Quoted: "quoted", ask.Remark: "remark", ask.Action: "action",
	ask.Added: "added", ask.Removed: "removed",
}

func (c storedCall) restore(name string) WaitingCall {
	c.name = name
	for _, stored := range c.Question {
		line := ask.Line{Kind: ask.Field, Text: stored.Text, Number: stored.Number}
		for kind, called := range lineKinds {
			if called == stored.Kind {
				line.Kind = kind
			}
		}
		c.Lines = append(c.Lines, line)
	}
	return c.WaitingCall
}

// locked runs work alone, once all that has expired is gone. It gets the files that are left, oldest first.
func (a Approvals) locked(work func([]fs.FileInfo) error) error {
	return store.Locked(filepath.Join(a.Dir, "all"), func() error {
		entries, err := os.ReadDir(a.Dir)
		if err != nil {
			return err
		}
		lives := map[string]time.Duration{waitingSuffix: waitingLife, approvedSuffix: ApprovalLife}
		var files []fs.FileInfo
		for _, entry := range entries {
			life, isOurs := lives[filepath.Ext(entry.Name())]
			info, err := entry.Info()
			if !isOurs || err != nil {
				continue
			}
			if time.Since(info.ModTime()).Abs() <= life {
				files = append(files, info)
			} else if err := os.Remove(filepath.Join(a.Dir, entry.Name())); err != nil {
				return err
			}
		}
		slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
		return work(files)
	})
}

func (a Approvals) path(name, suffix string) string { return filepath.Join(a.Dir, name+suffix) }

// claim uses up the approval of a call. If there is none, it leaves the call waiting.
func (a Approvals) claim(call WaitingCall) (approved bool, err error) {
	err = a.locked(func(files []fs.FileInfo) error {
		approved = os.Remove(a.path(call.name, approvedSuffix)) == nil
		if approved {
			return nil
		}
		return a.add(call, files)
	})
	return approved, err
}

func (a Approvals) add(call WaitingCall, files []fs.FileInfo) error {
	if len(ask.Join(call.Lines)) > maxWaitingSize {
		return fmt.Errorf("it is over %d MiB", maxWaitingSize>>20)
	}
	client, _, _ := strings.Cut(call.name, ".")
	others := slices.DeleteFunc(files, func(file fs.FileInfo) bool {
		name, waits := strings.CutSuffix(file.Name(), waitingSuffix)
		return !waits || name == call.name || !strings.HasPrefix(name, client+".")
	})
	for _, oldest := range others[:max(0, len(others)+1-maxWaitingPerClient)] {
		if err := os.Remove(filepath.Join(a.Dir, oldest.Name())); err != nil {
			return err
		}
	}
	stored := storedCall{WaitingCall: call}
	for _, line := range call.Lines {
		stored.Question = append(stored.Question, storedLine{lineKinds[line.Kind], line.Text, line.Number})
	}
	return store.Save(a.path(call.name, waitingSuffix), waitingVersion, stored)
}

// Waiting returns the calls that wait, newest first, and an error for those that cannot be read.
func (a Approvals) Waiting() (calls []WaitingCall, err error) {
	err = a.locked(func(files []fs.FileInfo) (unread error) {
		for _, file := range slices.Backward(files) {
			name, waits := strings.CutSuffix(file.Name(), waitingSuffix)
			if !waits {
				continue
			}
			stored, err := store.Load[storedCall](a.path(name, waitingSuffix), waitingVersion)
			unread = errors.Join(unread, err)
			if err == nil {
				calls = append(calls, stored.restore(name))
			}
		}
		return unread
	})
	return calls, err
}

// Answer ends a call's wait. If it is approved, it may run once within ApprovalLife.
func (a Approvals) Answer(call WaitingCall, approve bool) error {
	return a.locked(func([]fs.FileInfo) error {
		err := os.Remove(a.path(call.name, waitingSuffix))
		switch {
		case errors.Is(err, fs.ErrNotExist) && approve:
			return errors.New("that call has expired, or was answered in another terminal")
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !approve:
			return err
		}
		return store.Save(a.path(call.name, approvedSuffix), waitingVersion, json.RawMessage("{}"))
	})
}

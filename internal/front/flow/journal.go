package flow

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
)

const (
	journalVersion = 1
	maxJournals    = 100 // of one file; the oldest go, unless a write of theirs stands
)

// The types of record. The last four are also the states of a call.
const (
	typeRun     = "run"
	typeGuard   = "guard"
	typeUndoing = "undoing" // from here on the run only goes backwards
	typeEnd     = "end"

	started  = "started"  // a write is about to be sent; with nothing after it, its outcome is unknown
	done     = "done"     // it gave Result
	rejected = "rejected" // a write gave Result, which fails its expect
	failed   = "failed"   // a write had no effect, or the user says so
)

// A record is a line of a journal.
type record struct {
	Type    string          `json:"type"`
	Version int             `json:"version,omitempty"`
	File    string          `json:"file,omitempty"`
	Folder  string          `json:"folder,omitempty"` // the working one
	Digest  string          `json:"digest,omitempty"`
	Time    time.Time       `json:"time,omitzero"`
	Inputs  Inputs          `json:"inputs,omitempty"`
	Note    json.RawMessage `json:"note,omitempty"`
	Call    string          `json:"call,omitempty"` // ID or ID[INDEX], after "undo:" for an undo
	Result  json.RawMessage `json:"result,omitempty"`
	Flagged bool            `json:"flagged,omitempty"` // the guard's scan had a hit in Result

	sequence int
	writes   bool // the call has been in the state started, as only a write is
}

// A Journal is the file of one run. It is locked while the run lasts, and removed when nothing is left to resume.
type Journal struct {
	path   string
	redact func(string) string
	sync   func(*store.Log) error
	header record
	inputs Inputs

	mu      sync.Mutex
	log     *store.Log
	calls   map[string]record // the latest of each
	count   int
	notes   []json.RawMessage
	undoing bool
	ended   bool
}

func openJournal(path string, redact func(string) string) (j *Journal, err error) {
	j = &Journal{path: path, redact: redact, sync: (*store.Log).Sync, calls: map[string]record{}}
	j.log, err = store.OpenLog(path)
	if err != nil {
		return nil, err
	}
	for r, err := range store.ReadLog[record](path) {
		if err == nil {
			err = store.CheckVersion(path, r.Version, journalVersion)
		}
		if err != nil {
			j.Close()
			return nil, err
		}
		j.apply(r)
	}
	return j, nil
}

func (j *Journal) apply(r record) {
	switch r.Type {
	case typeRun:
		j.header = r
	case typeGuard:
		j.notes = append(j.notes, r.Note)
	case typeUndoing:
		j.undoing = true
	case typeEnd:
		j.ended = true
	default:
		j.count++
		r.sequence = j.count
		r.writes = r.Type == started || j.calls[r.Call].writes
		j.calls[r.Call] = r
	}
}

// write appends r, and with sync waits for the disk.
func (j *Journal) write(r record, sync bool) error {
	line := []byte(j.redact(string(rawjson.Encode(r))))
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.log == nil {
		return journalError(fs.ErrClosed)
	}
	j.apply(r)
	err := j.log.Append(line)
	if err == nil && sync {
		err = j.sync(j.log)
	}
	if err != nil {
		return journalError(err)
	}
	return nil
}

func (j *Journal) state(call string) record {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.calls[call]
}

// begunSteps returns the ids of the steps of which a call is on record.
func (j *Journal) begunSteps() map[string]bool {
	ids := map[string]bool{}
	for _, r := range j.inState(started, done, rejected) {
		id, _, _ := strings.Cut(r.Call, "[")
		ids[id] = true
	}
	return ids
}

// inState returns the calls that are in one of states, in the order that they got there.
func (j *Journal) inState(states ...string) (found []record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, r := range j.calls {
		if slices.Contains(states, r.Type) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b record) int { return a.sequence - b.sequence })
	return found
}

// Note keeps something of the guard's. If that fails, so does the record that follows it.
func (j *Journal) Note(note json.RawMessage) { _ = j.write(record{Type: typeGuard, Note: note}, false) }

// Notes returns what Note has kept.
func (j *Journal) Notes() []json.RawMessage { return j.notes }

// Flagged returns the kept results in which the guard's scan had a hit.
func (j *Journal) Flagged() (results []json.RawMessage) {
	for _, r := range j.inState(done, rejected) {
		if r.Flagged {
			results = append(results, r.Result)
		}
	}
	return results
}

// end says that nothing is left to resume. The record is for when the file cannot be removed.
func (j *Journal) end() {
	_ = j.write(record{Type: typeEnd}, false)
	j.Close()
	_ = store.RemoveLog(j.path)
}

// Close lets another process resume the run.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.log != nil {
		_ = j.log.Close() // what matters has been synced
		j.log = nil
	}
}

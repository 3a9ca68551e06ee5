package flow

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"agentchat/internal/fault"
	"agentchat/internal/rawjson"
	"agentchat/internal/store"
)

const (
	journalVersion = 1
	maxJournals    = 100 // of one file; the oldest go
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
	Digest  string          `json:"digest,omitempty"`
	Time    time.Time       `json:"time,omitzero"`
	Inputs  Inputs          `json:"inputs,omitempty"`
	Note    json.RawMessage `json:"note,omitempty"`
	Call    string          `json:"call,omitempty"` // ID or ID[INDEX], after "undo:" for an undo
	Result  json.RawMessage `json:"result,omitempty"`
	Flagged bool            `json:"flagged,omitempty"` // the guard's scan had a hit in Result

	sequence int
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

// journals returns the folder of f's journals under dir, and their paths, the latest first.
func (f *Flow) journals(dir string) (folder string, paths []string, err error) {
	path, err := filepath.Abs(f.Path)
	if err != nil {
		return "", nil, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder = filepath.Join(dir, store.Digest(path))
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return folder, nil, nil
	}
	for _, entry := range slices.Backward(entries) {
		if filepath.Ext(entry.Name()) == ".jsonl" {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return folder, paths, err
}

// Begin starts the journal of a new run, and reports whether another run of f is unfinished.
// Every line goes through redact, which must keep JSON valid, as the Text of a redact.Redactor does.
func (f *Flow) Begin(dir string, inputs Inputs, redact func(string) string) (_ *Journal, others bool, err error) {
	folder, paths, err := f.journals(dir)
	now := time.Now()
	j := &Journal{redact: redact, sync: (*store.Log).Sync, inputs: inputs, calls: map[string]record{},
		path: filepath.Join(folder, now.UTC().Format("20060102-150405.000000-")+strings.ToLower(rand.Text()[:5])+".jsonl")}
	if err == nil {
		j.log, err = store.OpenLog(j.path)
	}
	if err != nil {
		return nil, false, journalError(err)
	}
	kept := maps.Clone(inputs)
	maps.DeleteFunc(kept, func(name string, raw json.RawMessage) bool {
		return f.input(name).secret || redact(string(raw)) != string(raw)
	})
	if err := j.write(record{Type: typeRun, Version: journalVersion, File: f.Path, Digest: f.digest, Time: now, Inputs: kept}, false); err != nil {
		j.Close()
		return nil, false, err
	}
	if entry, err := os.Open(folder); err == nil { // the file's name must survive a power cut too, where the system can see to that
		_ = entry.Sync()
		_ = entry.Close()
	}
	for _, old := range paths[min(len(paths), maxJournals-1):] {
		_ = store.RemoveLog(old)
	}
	return j, len(paths) > 0, nil
}

func journalError(err error) error {
	return fault.WithHint(fmt.Errorf("cannot write the flow's journal: %w", err), "no write is sent unless the journal has it; make room there, or set AGENTCHAT_HOME")
}

// Resume opens the latest unfinished run of f that had the given inputs, and adds its other inputs to them.
func (f *Flow) Resume(dir string, given Inputs, redact func(string) string) (*Journal, error) {
	_, paths, err := f.journals(dir)
	if err != nil {
		return nil, err
	}
	why := fault.Usage(fmt.Errorf("%s has no unfinished run to resume", f.Path), "leave out --resume to start one")
	for _, path := range paths {
		if header := readHeader(path); header.Type == "" {
			continue
		} else if !agree(header.Inputs, given) {
			why = fault.Usage(fmt.Errorf("no unfinished run of %s has these inputs", f.Path), "a resumed run keeps its inputs, so leave out --input")
			continue
		}
		j, err := openJournal(path, redact)
		switch {
		case errors.Is(err, store.ErrBusy):
			return nil, fault.WithHint(fmt.Errorf("the last run of %s is still going in another process", f.Path), "wait for it, or stop it")
		case err != nil:
			return nil, err
		case j.ended || j.header.Type == "":
			j.end()
			continue
		case j.header.Digest != f.digest:
			j.Close()
			return nil, fault.Usage(fmt.Errorf("%s has changed since its unfinished run began", f.Path),
				"put the file back as it was, or leave out --resume to run every step afresh; "+path+" says what was done")
		}
		maps.Copy(given, j.header.Inputs)
		j.inputs = given
		return j, nil
	}
	return nil, why
}

func agree(kept, given Inputs) bool {
	for name, raw := range given {
		if was, ok := kept[name]; ok && string(was) != string(raw) {
			return false
		}
	}
	return true
}

func readHeader(path string) record {
	for r := range store.ReadLog[record](path) {
		return r
	}
	return record{}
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

// supersede ends the earlier runs that had the same inputs, since resuming one would now do the job twice.
func (j *Journal) supersede() {
	entries, _ := os.ReadDir(filepath.Dir(j.path))
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(j.path), entry.Name())
		if filepath.Ext(path) != ".jsonl" || path >= j.path {
			continue
		}
		if header := readHeader(path); header.Version == journalVersion && agree(header.Inputs, j.header.Inputs) {
			_ = store.RemoveLog(path) // it refuses a run that is still going
		}
	}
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

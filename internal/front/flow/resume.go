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
	"time"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
)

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

// Begin starts the journal of a new run, unless that would repeat the writes of one that stopped.
// Every line goes through redact, which must keep JSON valid, as the Text of a redact.Redactor does.
func (f *Flow) Begin(dir string, inputs Inputs, redact func(string) string) (*Journal, error) {
	folder, paths, err := f.journals(dir)
	if err != nil {
		return nil, journalError(err)
	}
	if err := f.refuseRepeat(paths, inputs); err != nil {
		return nil, err
	}
	now := time.Now()
	name := now.UTC().Format("20060102-150405.000000-") + strings.ToLower(rand.Text()[:5]) + ".jsonl"
	j, err := openJournal(filepath.Join(folder, name), redact)
	if err != nil {
		return nil, journalError(err)
	}
	j.inputs = inputs
	kept := maps.Clone(inputs)
	maps.DeleteFunc(kept, func(name string, raw json.RawMessage) bool {
		return f.input(name).secret || redact(string(raw)) != string(raw)
	})
	header := record{Type: typeRun, Version: journalVersion, File: f.Path, Digest: f.digest, Time: now, Inputs: kept}
	header.Folder, _ = os.Getwd() // without it, the run can be resumed anywhere
	if err := j.write(header, false); err != nil {
		j.Close()
		return nil, err
	}
	// The file's name must survive a power cut too, where the system can see to that.
	if entry, err := os.Open(folder); err == nil {
		_ = entry.Sync()
		_ = entry.Close()
	}
	prune(paths[min(len(paths), maxJournals-1):])
	return j, nil
}

func journalError(err error) error {
	return fault.WithHint(fmt.Errorf("cannot write the flow's journal: %w", err),
		"no write is sent unless the journal has it; make room there, or set AGENTCHAT_HOME")
}

// Resume opens the latest unfinished run of f that had the given inputs, and adds its other inputs to them.
func (f *Flow) Resume(dir string, given Inputs, redact func(string) string) (*Journal, error) {
	_, paths, err := f.journals(dir)
	if err != nil {
		return nil, err
	}
	notFound := fault.Usage(fmt.Errorf("%s has no unfinished run to resume", f.Path), "leave out --resume to start one")
	for _, path := range paths {
		header := readHeader(path)
		if header.Type == "" {
			continue
		}
		if !sameInputs(header.Inputs, given) {
			notFound = fault.Usage(fmt.Errorf("no unfinished run of %s has these inputs", f.Path),
				"a resumed run keeps its inputs, so leave out --input")
			continue
		}
		j, err := openJournal(path, redact)
		switch {
		case errors.Is(err, store.ErrBusy):
			return nil, fault.WithHint(fmt.Errorf("the last run of %s is still going in another process", f.Path),
				"wait for it, or stop it")
		case err != nil:
			return nil, err
		case j.ended || j.header.Type == "":
			j.end()
			continue
		case isElsewhere(j.header.Folder):
			j.Close()
			return nil, fault.Usage(fmt.Errorf("the unfinished run of %s began in another folder", f.Path),
				"resume it in "+j.header.Folder+", since its paths may start there")
		case j.header.Digest != f.digest:
			j.Close()
			return nil, fault.Usage(fmt.Errorf("%s has changed since its unfinished run began", f.Path),
				"put the file back as it was, or give --restart in place of --resume to run every step again; "+
					path+" says what was done")
		}
		maps.Copy(given, j.header.Inputs)
		j.inputs = given
		return j, nil
	}
	return nil, notFound
}

// isElsewhere reports whether folder is still there, and is not the working one.
func isElsewhere(folder string) bool {
	_, err := os.Stat(folder)
	return err == nil && !store.SameFile(folder, ".")
}

func sameInputs(kept, given Inputs) bool {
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

// supersede ends the earlier runs that had the same inputs, since resuming one would now do the job twice.
func (j *Journal) supersede() {
	entries, _ := os.ReadDir(filepath.Dir(j.path))
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(j.path), entry.Name())
		if filepath.Ext(path) != ".jsonl" || path >= j.path {
			continue
		}
		header := readHeader(path)
		if header.Version == journalVersion && sameInputs(header.Inputs, j.header.Inputs) {
			_ = store.RemoveLog(path) // it refuses a run that is still going
		}
	}
}

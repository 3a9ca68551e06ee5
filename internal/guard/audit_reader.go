package guard

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"agentchat/internal/base/store"
)

// maxUnfinished is how many calls an AuditReader keeps watching for their outcomes.
const maxUnfinished = 10_000

// A LoggedCall is an entry of the audit log, with how the call ended.
type LoggedCall struct {
	auditEntry
	Outcome    string   `json:"outcome"`
	DurationMS *float64 `json:"durationMs,omitempty"`

	isShown bool
}

// An AuditReader reads the audit log, and then what is added to it.
type AuditReader struct {
	entries, endings tail
	unfinished       []LoggedCall
	early            map[string]auditEnding // read before their entries were
}

// NewAuditReader starts at the oldest entry of the log at path.
func NewAuditReader(path string) *AuditReader {
	return &AuditReader{entries: tail{path: path}, endings: tail{path: outcomesFile(path)}}
}

// Next returns the calls that are new. One with no outcome comes once it is older than patience, and again if it ends.
func (r *AuditReader) Next(patience time.Duration) (calls []LoggedCall, err error) {
	all := r.unfinished
	err = r.entries.read(func(line []byte) error {
		var entry auditEntry
		if json.Unmarshal(line, &entry) == nil && entry.Decision != "" { // a kill or a full disk may tear a line
			all = append(all, LoggedCall{auditEntry: entry})
		}
		return store.CheckVersion(r.entries.path, entry.Version, auditVersion)
	})
	if err != nil {
		return nil, err
	}
	endings := map[string]auditEnding{}
	err = r.endings.read(func(line []byte) error {
		var ending auditEnding
		if json.Unmarshal(line, &ending) == nil && ending.ID != "" {
			endings[ending.ID] = ending
		}
		return store.CheckVersion(r.endings.path, ending.Version, auditVersion)
	})
	r.unfinished = nil
	for _, call := range all {
		ending := cmp.Or(endings[call.ID], r.early[call.ID])
		call.Outcome = "unknown"
		switch {
		case call.Decision == decisionRefuse:
			call.Outcome = "refused"
		case ending.ID != "":
			call.Outcome = ending.Outcome
			call.DurationMS = &ending.DurationMS
		case call.ID != "":
			isDue := !call.isShown && time.Since(call.Time).Abs() >= patience
			call.isShown = call.isShown || isDue
			r.unfinished = append(r.unfinished, call)
			if !isDue {
				continue
			}
		}
		calls = append(calls, call)
	}
	r.early = endings
	r.unfinished = r.unfinished[max(0, len(r.unfinished)-maxUnfinished):]
	return calls, err
}

// A tail reads the new lines of a log that rotates. It knows a file by its first line,
// since the name changes and the inode may be used again.
type tail struct {
	path    string
	offsets map[string]int64
}

func (t *tail) read(each func(line []byte) error) error {
	var files []*os.File
	for _, path := range []string{t.path, t.path + olderSuffix} { // in this order, a rotation in between skips none
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		defer file.Close()
		files = append(files, file)
	}
	offsets := map[string]int64{}
	for _, file := range slices.Backward(files) {
		lines := bufio.NewReader(file)
		first, _ := lines.ReadString('\n') // an error comes again below
		offset := max(t.offsets[first], offsets[first])
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			return err
		}
		lines.Reset(file)
		for {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) { // half a line is read when it is whole
				break
			}
			if err := cmp.Or(err, each(line)); err != nil {
				return err
			}
			offset += int64(len(line))
		}
		offsets[first] = offset
	}
	t.offsets = offsets
	return nil
}

package chat

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/loop"
	"agentchat/internal/trace"
)

const (
	version   = 2
	extension = ".jsonl"
)

// The types of record. Those from typeUndo on say how the model's view of the messages changed.
const (
	typeHeader   = "chat"
	typeMessage  = "message"
	typeGuard    = "guard"
	typeServer   = "server"    // the tool Text came from the server in Note
	typeUsage    = "usage"     // of a request that wrote no message: a summary, or a server's sampling
	typeVersion  = "version"   // what follows has a later format than the header says
	typeUndo     = "undo"      // the view ends at At
	typeRestore  = "restore"   // the view is as it was before the last undo
	typeRewind   = "rewind"    // the Turns are taken back
	typeRedo     = "redo"      // and so is the latest rewind
	typePrefix   = "prefix"    // requests begin with Prefix, and earlier briefings are left out
	typeBriefing = "briefing"  // Briefing follows the last message
	typeNoImages = "no-images" // images before At are left out
	typeClip     = "clip"      // results and arguments before At are cut to Keep bytes
	typeDrop     = "drop"      // the standing instructions called Text are left out
	typeSummary  = "summary"   // Text replaces the view before At
)

// typeDamaged is never written. It stands for the line At, which could not be read.
const typeDamaged = "damaged"

// A record is a line of a chat's file.
type record struct {
	Type    string          `json:"type"`
	Version int             `json:"version,omitempty"`
	Folder  string          `json:"folder,omitempty"`
	Time    time.Time       `json:"time,omitzero"`
	Message *loop.Message   `json:"parts,omitempty"`
	Flat    *flatMessage    `json:"message,omitempty"` // in place of Message, in format 1
	Usage   trace.Usage     `json:"usage,omitzero"`
	Note    json.RawMessage `json:"note,omitempty"`
	At      int             `json:"at,omitempty"`
	Turns   []int           `json:"turns,omitempty"`
	Keep    int             `json:"keep,omitempty"`
	Text    string          `json:"text,omitempty"`

	Prefix   *loop.Prefix   `json:"prefix,omitempty"`
	Briefing *loop.Briefing `json:"briefing,omitempty"`
}

// A file saves records. If it cannot, the chat goes on and the records wait for the next try.
type file struct {
	options Options
	id      string

	mu      sync.Mutex
	log     *store.Log
	waiting []record // until the file could be opened
	failing bool
	scratch *scratch // nil until a chat that is not saved needs a folder
}

func newFile(options Options) *file {
	return &file{
		options: options,
		id:      time.Now().Format("20060102-150405-") + strings.ToLower(rand.Text()[:5]),
		waiting: []record{{Type: typeHeader, Version: version, Folder: options.Folder, Time: time.Now()}},
	}
}

func pathOf(dir, id string) string { return filepath.Join(dir, id+extension) }

func (f *file) write(r record) {
	if f.options.NoSave {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	f.waiting = append(f.waiting, r)
	var err error
	if f.log == nil {
		f.log, err = store.OpenLog(pathOf(f.options.Dir, f.id))
	}
	if f.log != nil {
		for _, r := range f.waiting {
			err = f.log.Append(f.encode(r)) // the log keeps what it cannot write, so the last error tells all
		}
		f.waiting = nil
	}
	if err != nil && !f.failing {
		f.options.Events(trace.Event{Type: trace.Warning, Text: "the chat is not being saved: " + err.Error(),
			Hint: "it goes on, and everything is written as soon as that works again"})
	}
	f.failing = err != nil
}

func (f *file) encode(r record) []byte {
	return []byte(f.options.Redact(string(rawjson.Encode(r))))
}

func (f *file) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scratch != nil {
		f.scratch.remove()
	}
	if f.log != nil {
		if err := f.log.Close(); err != nil {
			f.options.Events.Sayf(trace.Warning, "the end of the chat was not saved: %v", err)
		}
	}
}

// records yields the records of the chat at path, in today's format.
func records(path string) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		number := 0
		for line, err := range store.ReadLines(path) {
			number++
			if err == nil && len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			var r record
			if err == nil {
				r = decode(line, number)
				err = store.CheckVersion(path, r.Version, version)
			}
			if !yield(r, err) {
				return
			}
		}
	}
}

// decode reads the line of that number.
func decode(line []byte, number int) (r record) {
	err := json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &r)
	if r.Flat != nil {
		r.Message = r.Flat.migrate()
		r.Flat = nil
	}
	if err != nil || r.Type == "" || r.Type == typeMessage && r.Message == nil {
		return record{Type: typeDamaged, At: number, Version: r.Version}
	}
	// A cancelled reply was once marked in this way.
	if r.Message != nil && r.Message.Role == loop.Assistant && gjson.GetBytes(line, "parts.cut").Bool() {
		r.Message.Ending = loop.Cancelled
	}
	return r
}

// Resume opens a saved chat. If another process has it open, this one goes on in a copy.
func Resume(options Options, id string) (*Chat, error) {
	c := New(options)
	path := pathOf(options.Dir, id)
	if !options.NoSave {
		log, err := store.OpenLog(path)
		if err != nil && !errors.Is(err, store.ErrBusy) {
			return nil, fmt.Errorf("cannot open the chat %s: %w", id, err)
		}
		if err == nil {
			c.id = id
			c.log = log
			c.waiting = nil
		}
	}
	copied := c.log == nil
	format := 0
	var damaged []int
	for r, err := range records(path) {
		if err != nil {
			c.Close()
			return nil, err
		}
		format = max(format, r.Version)
		if r.Type == typeDamaged {
			damaged = append(damaged, r.At)
			continue
		}
		c.apply(r)
		if copied && r.Type != typeHeader {
			c.write(r)
		}
	}
	if damaged != nil {
		options.Events.Report(trace.Warning, damage(options.Dir, id, damaged))
	}
	if !copied && format < version {
		c.waiting = []record{{Type: typeVersion, Version: version}} // written before the next record
	}
	if copied {
		c.finishCopy(id)
	}
	for _, call := range c.openCalls() {
		const warning = "the outcome of the interrupted call of %s is unknown; it is not run again"
		options.Events.Sayf(trace.Warning, warning, call.Name)
		c.Add(unknownOutcome(call))
	}
	return c, nil
}

// copyFiles keeps the copies private, which os.CopyFS would not.
func copyFiles(from, to string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		data, readErr := os.ReadFile(filepath.Join(from, entry.Name()))
		err = errors.Join(err, readErr, store.Write(filepath.Join(to, entry.Name()), data))
	}
	return err
}

// ID names the chat for --resume. It is "" while the chat has no file.
func (f *file) ID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.log == nil {
		return ""
	}
	return f.id
}

// Note saves something of the guard's with the chat.
func (f *file) Note(note json.RawMessage) { f.write(record{Type: typeGuard, Note: note}) }

// Folder returns a folder for files that belong to the chat and go when it does. It may not exist yet.
func (f *file) Folder() (string, error) {
	if !f.options.NoSave {
		return filepath.Join(f.options.Dir, f.id), nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.scratch == nil {
		made, err := newScratch()
		if err != nil {
			return "", err
		}
		f.scratch = made
	}
	return f.scratch.dir, nil
}

// finishCopy gives c the files of the chat that it is a copy of, and tells the user.
func (f *file) finishCopy(original string) {
	folder, err := f.Folder()
	if err == nil {
		_ = copyFiles(filepath.Join(f.options.Dir, original), folder) // most chats have none
	}
	if !f.options.NoSave {
		const warning = "the chat %s is open in another process, so this one goes on in a copy, %s"
		f.options.Events.Sayf(trace.Warning, warning, original, f.ID())
	}
}

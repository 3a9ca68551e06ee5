package term

import (
	"os"
	"path/filepath"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	historyLines   = 1000
	historyVersion = 1
)

// history keeps typed lines privately; the library's own file would be readable by all.
type history struct {
	path   string // "" keeps nothing on disk
	editor *editor
	redact func(string) string
}

type historyEntry struct {
	Version int    `json:"version"`
	Line    string `json:"line"`
}

func (h history) load() {
	var entries []historyEntry
	for entry, err := range store.ReadLog[historyEntry](h.path) {
		if err == nil {
			entries = append(entries, entry)
		}
	}
	recent := entries[max(0, len(entries)-historyLines):]
	for _, entry := range recent {
		_ = h.editor.library.SaveHistory(textutil.Safe(entry.Line))
	}
	if len(entries) > 2*historyLines {
		var kept []byte
		for _, entry := range recent {
			kept = append(kept, rawjson.Encode(entry)...)
			kept = append(kept, '\n')
		}
		_ = store.Write(h.path, kept) // it is only a convenience
	}
}

func (h history) add(l Line) {
	_ = h.editor.library.SaveHistory(l.Typed)
	// A placeholder would stand for nothing in a later run.
	pasted := l.Text != l.Unfolded()
	if pasted || h.path == "" {
		return
	}
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		entry := rawjson.Encode(historyEntry{historyVersion, h.redact(l.Typed)})
		_, _ = file.Write(append(entry, '\n'))
		_ = file.Close()
	}
}

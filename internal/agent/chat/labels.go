package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	labelsVersion = 1
	longestName   = 60 // characters
)

// labels are kept in a small file beside the chat, so that finding one does not read every chat to its end.
type labels struct {
	Name  string `json:"name,omitempty"`
	Typed bool   `json:"typed,omitempty"` // a message of it was typed in a terminal

	Setup json.RawMessage `json:"setup,omitempty"` // what it last ran with
}

func labelsPath(dir, id string) string { return filepath.Join(dir, id+".labels") }

// labelsOf returns none if the file is missing or damaged: the chat still opens by its id.
func labelsOf(dir, id string) labels {
	found, _ := store.Load[labels](labelsPath(dir, id), labelsVersion)
	return found
}

// Name returns the name that the user gave the chat, or "".
func (f *file) Name() string { return labelsOf(f.options.Dir, f.id).Name }

// SetName gives the chat a name that no other has.
func (f *file) SetName(name string) error {
	name = strings.Join(strings.Fields(f.options.Redact(name)), " ")
	if f.options.NoSave {
		return fault.WithHint(errors.New("a chat that is not saved cannot have a name"), "start without --no-save")
	}
	isPlain := textutil.Safe(name) == name && !strings.HasPrefix(name, "-")
	if name == "" || !isPlain || utf8.RuneCountInString(name) > longestName {
		return fault.WithHint(errors.New("that cannot be a chat's name"),
			fmt.Sprintf("use up to %d printable characters, and do not start with -", longestName))
	}
	chats, err := newestFirst(f.options.Dir)
	if err != nil {
		return err
	}
	other := called(f.options.Dir, chats, name)
	if other != "" && other != f.id {
		return fault.WithHint(fmt.Errorf("the chat %s is already called %q", other, name),
			"choose another name, or rename or remove that chat")
	}
	if f.ID() == "" {
		f.write(record{Type: typeVersion, Version: version}) // any record makes the file
	}
	next := labelsOf(f.options.Dir, f.id)
	next.Name = name
	return store.Save(labelsPath(f.options.Dir, f.id), labelsVersion, next)
}

// called returns the id of the chat whose id or name is name, in any case; or "".
func called(dir string, chats []Saved, name string) string {
	for _, saved := range chats {
		if name != "" && (saved.ID == name || strings.EqualFold(labelsOf(dir, saved.ID).Name, name)) {
			return saved.ID
		}
	}
	return ""
}

func (f *file) markTyped() {
	if !f.options.Typed || f.options.NoSave {
		return
	}
	next := labelsOf(f.options.Dir, f.id)
	if !next.Typed {
		next.Typed = true
		_ = store.Save(labelsPath(f.options.Dir, f.id), labelsVersion, next) // saving the chat reports a full disk
	}
}

// LatestTyped is Latest, but prefers a chat that was typed in a terminal to those of scripts.
func LatestTyped(dir, folder string) (string, error) {
	chats, err := newestFirst(dir)
	if err != nil {
		return "", err
	}
	for _, saved := range chats {
		if !labelsOf(dir, saved.ID).Typed {
			continue
		}
		_ = saved.read(dir, nil) // opening it reports the trouble
		if saved.Folder == folder {
			return saved.ID, nil
		}
	}
	return Latest(dir, folder)
}

// SaveSetup saves what Options.Setup gives, once the chat has a file.
func (f *file) SaveSetup() {
	if f.options.Setup == nil || f.ID() == "" {
		return
	}
	next := labelsOf(f.options.Dir, f.id)
	setup := f.options.Setup(next.Setup)
	if setup == nil || bytes.Equal(setup, next.Setup) {
		return
	}
	next.Setup = setup
	_ = store.Save(labelsPath(f.options.Dir, f.id), labelsVersion, next) // saving the chat reports a full disk
}

// SetupOf returns what SaveSetup saved, or nil.
func SetupOf(dir, id string) json.RawMessage { return labelsOf(dir, id).Setup }

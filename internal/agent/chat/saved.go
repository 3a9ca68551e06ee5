package chat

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

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/loop"
)

// exportVersion is the format of the JSON that is printed for scripts, whatever the format of the file.
const exportVersion = 1

// Saved is a chat on disk. Its JSON form is what `chats export --format json` prints.
type Saved struct {
	Version  int           `json:"version"`
	ID       string        `json:"id"`
	Name     string        `json:"name,omitempty"`
	Folder   string        `json:"folder"`
	Created  time.Time     `json:"created"`
	Updated  time.Time     `json:"updated"`
	Title    string        `json:"title"`
	Messages []flatMessage `json:"messages,omitempty"` // all of them, even those undone or summarised
	Losses   []error       `json:"-"`                  // what is missing from Messages, to be told to the user
}

// newestFirst returns the ids and times of the saved chats, the most recently changed first.
func newestFirst(dir string) ([]Saved, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var chats []Saved
	for _, entry := range entries {
		id, isChat := strings.CutSuffix(entry.Name(), extension)
		if !isChat {
			continue
		}
		info, err := entry.Info()
		if err == nil {
			chats = append(chats, Saved{ID: id, Updated: info.ModTime()})
		}
	}
	slices.SortStableFunc(chats, func(a, b Saved) int { return b.Updated.Compare(a.Updated) })
	return chats, err
}

// List returns the saved chats without their messages, the most recently changed first.
func List(dir string) ([]Saved, error) {
	chats, err := newestFirst(dir)
	for i := range chats {
		if err := chats[i].read(dir, nil); err != nil {
			chats[i].Title = "(" + err.Error() + ")"
		}
	}
	return chats, err
}

// Latest returns the id of the most recent chat that was started in folder.
func Latest(dir, folder string) (string, error) {
	chats, err := newestFirst(dir)
	if err != nil {
		return "", err
	}
	for _, saved := range chats {
		_ = saved.read(dir, nil) // opening it reports the trouble
		if saved.Folder == folder {
			return saved.ID, nil
		}
	}
	err = errors.New("no chat has been saved in this folder")
	return "", fault.Usage(err, "`agentchat chats list` shows the others")
}

// Find returns the id of the chat that is called part, or else the id that starts or ends with it.
func Find(dir, part string) (string, error) {
	chats, err := newestFirst(dir)
	if err != nil {
		return "", err
	}
	if id := called(dir, chats, part); id != "" {
		return id, nil
	}
	chats = slices.DeleteFunc(chats, func(s Saved) bool {
		return part == "" || !strings.HasPrefix(s.ID, part) && !strings.HasSuffix(s.ID, part)
	})
	if len(chats) != 1 {
		err = fmt.Errorf("%q matches %s", part, textutil.Count(len(chats), "saved chat"))
		return "", fault.Usage(err, "`agentchat chats list` shows the ids and names")
	}
	return chats[0].ID, nil
}

// Read returns a chat with all its messages.
func Read(dir, id string, unhold Unhold) (Saved, error) {
	saved := Saved{ID: id}
	err := saved.read(dir, unhold)
	return saved, err
}

// read fills in s. Without unhold, it stops at the title.
func (s *Saved) read(dir string, unhold Unhold) error {
	var damaged []int
	var messages []*loop.Message
	var notes []json.RawMessage
	s.Version = exportVersion
	s.Name = labelsOf(dir, s.ID).Name
	for r, err := range records(pathOf(dir, s.ID)) {
		if r.Type == typeHeader {
			s.Folder = r.Folder
			s.Created = r.Time
		}
		if err != nil {
			return err
		}
		if r.Type == typeDamaged {
			damaged = append(damaged, r.At)
		}
		if r.Type == typeGuard {
			notes = append(notes, r.Note)
		}
		if r.Message == nil {
			continue
		}
		if messages == nil {
			s.Title = textutil.Brief(r.Message.Text, 60)
		}
		if unhold == nil {
			break
		}
		messages = append(messages, r.Message)
		s.Updated = r.Time
	}
	if messages != nil {
		wholeOf := unhold(filepath.Join(dir, s.ID), notes)
		for _, m := range messages {
			s.add(m, wholeOf)
		}
	}
	if damaged != nil {
		s.Losses = append(s.Losses, damage(dir, s.ID, damaged))
	}
	return nil
}

// KeptMessages returns a chat's messages as they were written, even those since summarised,
// without those taken back. It also returns the guard's notes.
func KeptMessages(dir, id string) (messages []*loop.Message, notes []json.RawMessage, _ error) {
	replay := New(Options{})
	var beforeUndo []*loop.Message
	var beforeRewinds [][]*loop.Message
	for r, err := range records(pathOf(dir, id)) {
		if err != nil {
			return nil, nil, err
		}
		before := len(replay.messages)
		replay.apply(r)
		switch r.Type {
		case typeMessage:
			messages = append(messages, replay.messages[before:]...)
		case typeRestore:
			messages = beforeUndo
		case typeRewind:
			beforeRewinds = append(beforeRewinds, messages)
			isFirst := func(m *loop.Message) bool { return slices.Contains(r.Turns, m.Turn) }
			if at := slices.IndexFunc(messages, isFirst); at >= 0 {
				messages = slices.Clone(messages[:at])
			}
		case typeRedo:
			if last := len(beforeRewinds) - 1; last >= 0 {
				messages = beforeRewinds[last]
				beforeRewinds = beforeRewinds[:last]
			}
		case typeUndo:
			beforeUndo = slices.Clone(messages)
			undone := before - len(replay.messages)
			messages = messages[:max(0, len(messages)-undone)]
		}
	}
	return messages, replay.notes, nil
}

// Remove deletes a chat and the files that belong to it.
func Remove(dir, id string) error {
	if err := store.RemoveLog(pathOf(dir, id)); err != nil {
		return fmt.Errorf("cannot remove the chat %s: %w", id, err)
	}
	return errors.Join(os.RemoveAll(labelsPath(dir, id)), os.RemoveAll(filepath.Join(dir, id)))
}

// Markdown renders the chat for a person.
func (s Saved) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Chat %s\n\nStarted %s in %s\n", s.ID, s.Created.Format("2006-01-02 15:04"), s.Folder)
	for _, m := range s.Messages {
		switch {
		case m.Role == loop.User:
			fmt.Fprintf(&out, "\n## User\n\n%s\n", m.Content)
		case m.Role == loop.Tool:
			fmt.Fprintf(&out, "\nResult:\n\n%s", fenced(readable(m.Content)))
		case m.Content != "":
			fmt.Fprintf(&out, "\n## Assistant\n\n%s\n", m.Content)
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&out, "\n### Call\n\n%s", fenced(call.Name+" "+readable(rawjson.Indent(call.Args))))
		}
	}
	return out.String()
}

// fenced uses a fence that text cannot close.
func fenced(text string) string {
	longest := 2
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + text + "\n" + fence + "\n"
}

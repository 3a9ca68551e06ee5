package checkpoint

import (
	"fmt"
	"io/fs"
	"strconv"

	"agentchat/internal/base/store"
)

// A Kind is what is at a path.
type Kind string

// The kinds.
const (
	Absent     Kind = ""
	File       Kind = "file"
	Folder     Kind = "folder"
	Link       Kind = "link"
	Special    Kind = "special"    // a pipe, a socket or a device
	Rebuilt    Kind = "rebuilt"    // a folder that a tool can make again, which is not looked into
	Repository Kind = "repository" // a .git, likewise
	Closed     Kind = "closed"     // a folder that cannot be read, or that is agentchat's own
)

// A State is all that is taken back of one path. Two states that are equal need no restoring.
type State struct {
	Kind   Kind        `json:"kind,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	ID     string      `json:"id,omitempty"` // of a file's content, or of a repository's latest commit
	Size   int64       `json:"size,omitempty"`
	Target Name        `json:"target,omitempty"`
	// Modified is set only for a file that was not read. Its ID then stands for its path, size and this time.
	Modified int64 `json:"modified,omitempty"`
}

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func (s State) isUnread() bool { return s.Kind == File && s.Modified != 0 }

// unread returns the state of a file that is too large to save, or cannot be read.
func (s State) unread(path string, modified int64) State {
	s.Modified = modified | 1 // never 0
	s.ID = store.Digest(fmt.Sprint(path, s.Size, s.Modified))
	return s
}

// A Name is a path, which may hold any bytes. JSON alone would replace those that are not UTF-8.
type Name string

// MarshalText implements encoding.TextMarshaler.
func (n Name) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(n))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := strconv.Unquote(`"` + string(text) + `"`)
	*n = Name(name)
	return err
}

// A Change is what happened to one path, which is absolute and has no link in it.
type Change struct {
	Path   Name  `json:"path"`
	Before State `json:"before,omitzero"`
	After  State `json:"after,omitzero"`
	// Doubtful says that it happened between turns while a background job ran, so it may be the user's.
	Doubtful bool `json:"doubtful,omitempty"`

	changed int64 // when, by the file's own clock
}

// Is reports whether the path was or is of that kind.
func (c Change) Is(kind Kind) bool { return c.Before.Kind == kind || c.After.Kind == kind }

func (c Change) reversed() Change {
	return Change{Path: c.Path, Before: c.After, After: c.Before, Doubtful: c.Doubtful}
}

// A stamp tells cheaply whether a file may have changed. A write can keep the size and the time of
// modification, but not the time of change.
type stamp struct {
	Modified, Changed, Size int64
	Inode, Links            uint64
}

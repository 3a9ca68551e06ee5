// Package offer describes the resources and prompts that a server publishes beside its tools,
// in terms that need no MCP library.
package offer

import (
	"errors"
	"fmt"
	"io/fs"
)

// ErrNotFound marks an error about a resource that does not exist.
var ErrNotFound = errors.New("not found")

// A Set is what one part of a server offers. Its functions may be called from several goroutines.
type Set struct {
	Resources []Resource
	Templates []Template
	Prompts   []Prompt
}

// Content is what a resource holds.
type Content struct {
	MIME   string
	Data   []byte
	Binary bool
}

// A Resource has one fixed URI.
type Resource struct {
	URI, Name, Description, MIME string

	Read func() (Content, error)
	// Stamp is cheap, and differs after the content has changed. Subscriptions poll it.
	Stamp func() string
}

// A Template is the resources whose URIs are Prefix and then one value.
type Template struct {
	Prefix                  string
	Variable                string // as in RFC 6570: a leading + keeps the value's slashes
	Name, Description, MIME string

	Read     func(value string) (Content, error)
	Stamp    func(value string) string // as for a Resource
	Complete func(typed string) []string
	List     func() []Member // nil if they are too many to list
}

// A Member is one of a Template's resources.
type Member struct{ Value, Title, MIME string }

// A Prompt is a message for the user to send.
type Prompt struct {
	Name, Description string
	Arguments         []Argument

	Text func(arguments map[string]string) (string, error)
}

// An Argument is a blank in a Prompt.
type Argument struct {
	Name, Description string
	Required          bool
	Complete          func(typed string) []string
}

// Stamp turns the result of a Stat into a stamp. A file that is missing has the empty one.
func Stamp(info fs.FileInfo, err error) string {
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d;", info.Size(), info.ModTime().UnixNano())
}

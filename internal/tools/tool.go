// Package tools defines the one thing a model can call, wherever it comes from.
package tools

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

// A Tool is something to call. It is not changed once it is in use, so its address can key a cache.
type Tool struct {
	Name        string // what the model calls it
	Description string
	Schema      json.RawMessage
	Hints
	// Run never fails with an error: a failure is a Result that the model can read.
	// It may be called from several goroutines, for several conversations.
	Run func(context.Context, Call) Result

	Server     *Server         // nil for a local tool
	OwnName    string          // its name on Server, with no prefix
	Definition json.RawMessage // all that Server says about it; nil if agentchat wrote it
	Hidden     bool            // not offered to the model, and refused by the guard
	Changed    bool            // it is hidden because its definition differs from its pin
	Internal   bool            // it only manages the model's context, as find_tools does
	ReadsHeld  bool            // it is of use only once a result has been held back
	Slow       bool            // a call may take minutes, so a server lets later requests go past it
	Sample     bool            // a demo tool that the user has not asked for
	Skill      bool            // it stands for a skill of Server's, and sends only the URIs that Server has listed

	// Route, if set, may return a server's tool that takes a call with these arguments in this one's place.
	Route func(args json.RawMessage) *Tool
}

// Hints say what a call may do.
type Hints struct {
	ReadOnly    bool
	Destructive bool // a write that can lose data
	OpenWorld   bool // it reaches outside this machine, or returns text from there
}

// A Server is where a Tool came from.
type Server struct {
	Name         string // unique in this chat
	ID           string // its URL or command, which it cannot choose
	Environment  string // the variables that its entry sets, without their secrets
	OwnName      string // what it calls itself
	Instructions string
}

// Origin says where t runs, for the user.
func (t *Tool) Origin() string {
	if t.Server == nil {
		return "local"
	}
	return "mcp:" + t.Server.Name
}

// Effect says in a word what a call of t may do, for the user.
func (t *Tool) Effect() string {
	if t.ReadOnly {
		return "reads"
	}
	return "writes"
}

// Matches reports whether glob matches t's own name, or server__name. A slash is an ordinary character.
// A skill, whose own name is its URI, also goes by server:name.
func (t *Tool) Matches(glob string) bool {
	match := func(name string) bool {
		matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		return matched
	}
	return match(t.OwnName) || t.Skill && match(t.Name) || t.Server != nil && match(t.Server.Name+"__"+t.OwnName)
}

// Size is about how many bytes t adds to a request.
func (t *Tool) Size() int {
	const framing = 75
	return framing + len(t.Name) + len(t.Description) + len(t.Schema)
}

// Summary counts the tools of one server, and names them in about width characters.
func Summary(list []*Tool, width int) string {
	count := textutil.Count(len(list), "tool")
	if len(list) == 0 {
		return count
	}
	var names []string
	for _, tool := range list {
		names = append(names, tool.OwnName)
	}
	shown := textutil.Brief(strings.Join(names, ", "), width)
	if last := strings.LastIndex(shown, ","); last > 0 && strings.HasSuffix(shown, "…") {
		shown = shown[:last] + ", …" // half a name could pass for another
	}
	return count + " (" + shown + ")"
}

// Identity tells servers apart within a chat. The name counts because two entries may run one command
// on different accounts. It is a digest because a URL or a command may hold a secret.
func (s *Server) Identity() string { return store.Digest(s.ID + "\n" + s.Name) }

// Measure returns the size of tool by sizeOf or, if that is nil, by Size.
func Measure(sizeOf func(*Tool) int, tool *Tool) int {
	if sizeOf == nil {
		return tool.Size()
	}
	return sizeOf(tool)
}

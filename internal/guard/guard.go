// Package guard stands between the model and the tools of MCP servers. decide.go holds the policy;
// the other files gather its facts and carry out its verdict.
package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"agentchat/internal/ask"
	"agentchat/internal/textutil"
	"agentchat/internal/tools"
	"agentchat/internal/trace"
)

// Options are the user's rules, and where the guard speaks and keeps things.
type Options struct {
	Rules     []Rule
	Allowlist []string // if not empty, every other tool is denied
	Cross     []string // consent to crossings, as FROM:TO
	Yes       bool
	Mask      bool
	PinDir    string // "" turns pins off
	AuditFile string // "" keeps no log

	Events trace.Sink
	Ask    ask.Func
	Keep   func(Rule) error // stores an "always" for good
}

// Settings are what the user's config says about one server.
type Settings struct {
	Key       string // its name there
	OpenWorld *bool  // overrides the hints of all its tools
}

// A Guard serves one chat at a time.
// Its locks are taken in the order judging, mu. Events, Keep and the saving of a note run under mu,
// so of the Guard's methods they may call only Redact.
type Guard struct {
	options Options
	judging sync.Mutex // held from gathering the facts to the user's answer, so that nothing is asked twice

	secrets sync.Map // a set; not under mu, since saving a note redacts it

	mu      sync.Mutex
	servers map[string]*server // by name, since two entries may share a command
	memory  memory
	alarmed bool
	refused bool
	said    map[string]bool
}

// server is what the guard knows about one.
type server struct {
	*tools.Server
	Settings
	pins    pins
	changes []Change
	flagged bool // a definition that is offered gives the model orders
}

// New checks the rules and returns a Guard.
func New(options Options) (*Guard, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	return &Guard{options: options, servers: map[string]*server{}, memory: newMemory(nil), said: map[string]bool{}}, nil
}

// NewTurn ends the suspension that a hit of the scan brought.
func (g *Guard) NewTurn() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.alarmed = false
}

// Refused reports whether a call has been refused or a changed definition withheld.
func (g *Guard) Refused() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.refused
}

// Guarded is a server as the model may see it.
type Guarded struct {
	Tools        []*tools.Tool
	Instructions string
}

// Wrap guards what a server offers. It is called again whenever that changes.
func (g *Guard) Wrap(origin *tools.Server, settings Settings, offered []*tools.Tool) Guarded {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.servers[origin.Name]
	if s == nil || s.ID != origin.ID {
		s = &server{}
		g.servers[origin.Name] = s
	}
	s.Server = origin
	s.Settings = settings
	s.flagged = false
	g.noteNamesakes(s)
	withheld := g.comparePins(s, offered)

	var guarded Guarded
	if !withheld.instructions {
		guarded.Instructions = g.mask(origin, origin.Instructions)
		if g.screenDefinition(s, "the instructions of "+origin.Name, origin.Instructions) {
			guarded.Instructions = Caution + "\n" + guarded.Instructions
		}
	}
	for _, inner := range offered {
		tool := *inner
		changed := withheld.all || withheld.tools[tool.OwnName]
		if settings.OpenWorld != nil {
			tool.OpenWorld = *settings.OpenWorld
		}
		tool.Hidden = changed || g.options.hides(&tool, settings.Key)
		tool.Description = g.Redact(tool.Description)
		tool.Schema = json.RawMessage(g.Redact(string(tool.Schema)))
		if !tool.Hidden && g.screenDefinition(s, "the definition of "+tool.Name, string(tool.Definition)) {
			tool.Description = Caution + "\n" + tool.Description
		}
		tool.Run = func(ctx context.Context, made tools.Call) tools.Result {
			args := made.Args
			return g.call(ctx, call{tool: &tool, server: s, changed: changed, args: args}, inner.Run)
		}
		guarded.Tools = append(guarded.Tools, &tool)
	}
	return guarded
}

// noteNamesakes speaks when the order of the servers is all that decides which of them a rule allows. The caller holds mu.
func (g *Guard) noteNamesakes(s *server) {
	for _, other := range g.servers {
		if other.ID != s.ID && other.Key+s.Key == "" && other.OwnName == s.OwnName {
			g.sayOnce(fmt.Sprintf("several servers call themselves %q, and are numbered in the order given", textutil.Brief(s.OwnName, 80)),
				"name them in a config file before you allow anything by a server's name")
		}
	}
}

// Forget drops a server that has been disabled. What the chat holds of its output still counts.
func (g *Guard) Forget(origin *tools.Server) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.servers, origin.Name)
}

// sayOnce is for what would otherwise be repeated each time that a server is wrapped. The caller holds mu.
func (g *Guard) sayOnce(text, hint string) {
	if !g.said[text] {
		g.said[text] = true
		g.options.Events(trace.Event{Type: trace.Guard, Text: text, Hint: hint})
	}
}

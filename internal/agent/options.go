// Package agent wires the other packages together, and is all that a front end sees of them.
//
// A Host is shared by the process: the servers, the guard's policy and the catalogue of tools.
// A Conversation has everything that belongs to one chat. Any number of them can use one Host at once.
package agent

import (
	"encoding/json"
	"time"

	"agentchat/internal/config"
)

// ServerOptions say which servers to use, and how.
type ServerOptions struct {
	MCP          []string // commands and URLs
	Profile      string   // the profile whose list of servers applies, if it has one
	Workspace    *bool    // nil leaves it to the config file
	OnDemand     *bool    // known servers start at their first use; nil leaves it to the config file, and an entry wins
	Live         bool     // every server starts at once, whatever OnDemand and its entry say
	MCPConfig    []string
	OnlyNamed    bool     // leave out the user's and the folder's servers
	Disabled     []string // the names of those that are not to start
	Headers      map[string]string
	Roots        []string
	Sandbox      bool
	Grants       config.Grants
	StartTimeout time.Duration
	ToolTimeout  time.Duration
	WireLog      string
	Protocol     string
	LogLevel     string
	Quiet        bool // do not announce the servers that start
	Background   bool // they start while the user types, so a start must ask nothing
	Watched      bool // they restart when files change, so a chat outlives one that does not start
	CheckResults bool // warn of a result that breaks the protocol or its schema
	Sampling     bool // there is a model that they could be allowed to use

	Listed          ServerList // those of a test file
	AnswersSampling bool       // the front end answers their sampling requests itself
	Gateway         string     // the version by which a gateway knows its own connections; "" for any other host
}

// GuardOptions are the guard's flags.
type GuardOptions struct {
	Deny, Ask, Allow, AllowCross, AllowSampling []string
	Yes, Mask, NoPin, Strict, FailOnRefusal     bool

	Auto      bool     // what can be taken back runs with no question
	Allowlist []string // in place of AGENT_GUARD_ALLOWLIST, if that is not set
}

// ModelOptions say which model to use, and how a turn runs.
type ModelOptions struct {
	Settings     config.Model
	Profile      string
	IdleTimeout  time.Duration
	System       string
	MaxSteps     int
	MaxRepeats   int
	ToolChoice   string
	ToolBudget   int
	ResultBudget int
	PinnedTools  []string

	// A budget that the user has not given scales down to the model's window.
	ToolBudgetGiven, ResultBudgetGiven bool
}

// ChatOptions say which chat to continue.
type ChatOptions struct {
	Continue, NoSave bool
	Typed            bool // the messages are typed in a terminal
	AskAtLimit       bool // at the step limit, the user is asked whether to go on
	Resume           string
	Resources        []string
	// Setup, if set, returns what is saved of how the chat runs in place of before, or nil to keep that.
	Setup func(c *Conversation, before json.RawMessage) json.RawMessage

	Files []string
}

// Options are all the flags.
type Options struct {
	Servers        ServerOptions
	Guard          GuardOptions
	Model          ModelOptions
	Chat           ChatOptions
	NoInstructions bool // nor skills
	NoDemoTools    bool
	KB             string
}

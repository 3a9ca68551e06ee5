// Package app wires the other packages into a Host, which has the tools, and a Session, which adds a model and a chat.
package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentchat/internal/ask"
	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/trace"
)

// ServerOptions say which servers to use, and how.
type ServerOptions struct {
	MCP          []string // commands and URLs
	MCPConfig    []string
	OnlyNamed    bool // leave out the user's and the folder's servers
	Headers      map[string]string
	Roots        []string
	Sandbox      bool
	Grants       config.Grants
	StartTimeout time.Duration
	ToolTimeout  time.Duration
	WireLog      string
	Quiet        bool // do not announce the servers that start
	Background   bool // they start while the user types, so a start must ask nothing
}

// GuardOptions are the guard's flags.
type GuardOptions struct {
	Deny, Ask, Allow, AllowCross, AllowSampling []string
	Yes, Mask, NoPin, Strict, FailOnRefusal     bool
}

// ModelOptions say which model to use, and how a turn runs.
type ModelOptions struct {
	config.Model
	Profile      string
	IdleTimeout  time.Duration
	System       string
	MaxSteps     int
	ToolChoice   string
	ToolBudget   int
	ResultBudget int
	PinnedTools  []string
}

// ChatOptions say which chat to continue.
type ChatOptions struct {
	Continue, NoSave bool
	Resume           string
	Resources        []string
}

// Options are all the flags.
type Options struct {
	Servers     ServerOptions
	Guard       GuardOptions
	Model       ModelOptions
	Chat        ChatOptions
	NoDemoTools bool
	KB          string
}

// Env is the surroundings of a command: the user, and the files that hold settings.
type Env struct {
	Version string
	Events  trace.Sink
	Ask     ask.Func
	Paths   config.Paths
	File    *config.File
	Folder  *config.Folder
}

// LoadEnv reads the config file and the working folder.
func LoadEnv(version string, events trace.Sink, user ask.Func) (env *Env, err error) {
	env = &Env{Version: version, Events: events, Ask: user}
	env.Paths, err = config.FindPaths()
	if err != nil {
		return nil, err
	}
	env.File, err = config.Load(env.Paths.Config())
	if err != nil {
		return nil, err
	}
	for _, key := range env.File.Unknown() {
		events.Sayf(trace.Warning, "%s: the key %q is unknown, and is ignored", env.File.Path, key)
	}
	env.Folder, err = config.OpenFolder(env.Paths)
	return env, err
}

// trusts reports whether the folder's file is trusted, and asks the user if it is not yet.
func (e *Env) trusts(ctx context.Context, name, question string) (bool, error) {
	if trusted, err := e.Folder.Trusted(name); trusted || err != nil {
		return trusted, err
	}
	if !e.Ask.Confirm(ctx, question, "Trust this folder's "+name+" as it is now?") {
		return false, ctx.Err()
	}
	return true, e.Folder.Trust(name)
}

// Settings resolves the model's settings, with the user's trust where ./.env needs it.
func (e *Env) Settings(ctx context.Context, flags config.Model, profile string) (config.Resolved, error) {
	settings, err := config.Resolve(flags, profile, e.Folder, e.File)
	if err != nil || settings.Risk == "" {
		return settings, err
	}
	why := fmt.Sprintf("this folder's .env sets the base URL to %s, and %s", settings.BaseURL, settings.Risk)
	if trusted, err := e.trusts(ctx, config.DotEnv, why); trusted || err != nil {
		return settings, err
	}
	return settings, fault.Usage(errors.New(why), "if you trust the file, run `agentchat trust`; or give --base-url")
}

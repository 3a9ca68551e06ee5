package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentchat/internal/ask"
	"agentchat/internal/config"
	"agentchat/internal/fault"
	"agentchat/internal/locale"
	"agentchat/internal/redact"
	"agentchat/internal/trace"
)

// Env is the surroundings of a command: its user, and the files that hold settings.
type Env struct {
	Version string
	Events  trace.Sink // takes the secrets out of each event
	Ask     ask.Func
	Secrets *redact.Redactor
	Paths   config.Paths
	File    *config.File
	Folder  *config.Folder
}

// LoadEnv reads the config file and the working folder.
func LoadEnv(version string, events trace.Sink, user ask.Func) (*Env, error) {
	env := &Env{Version: version, Ask: user, Secrets: &redact.Redactor{}}
	env.Events = env.redacting(events)
	return env, env.readFiles()
}

func (e *Env) readFiles() (err error) {
	e.Paths, err = config.FindPaths()
	if err != nil {
		return err
	}
	e.File, err = config.Load(e.Paths.Config())
	if err != nil {
		return err
	}
	for _, key := range e.File.Unknown() {
		e.Events.Sayf(trace.Warning, "%s: the key %q is unknown, and is ignored", e.File.Path, key)
	}
	e.Folder, err = config.OpenFolder(e.Paths)
	if err != nil {
		return err
	}

	// Even a command that asks no model keeps the keys out of its output and logs.
	key, _ := e.Folder.Getenv("OPENAI_API_KEY")
	e.Secrets.AddKey(key)
	for _, settings := range append(slices.Collect(maps.Values(e.File.Profiles)), e.File.Model) {
		e.Secrets.AddKey(settings.APIKey)
		e.Secrets.AddKey(os.Getenv(settings.APIKeyEnv))
	}
	return nil
}

// redacting returns a sink that takes the secrets out of each event before show gets it.
func (e *Env) redacting(show trace.Sink) trace.Sink {
	return func(event trace.Event) {
		event.Text = e.Secrets.Text(event.Text)
		event.Hint = e.Secrets.Text(event.Hint)
		if event.Arguments != nil {
			event.Arguments = json.RawMessage(e.Secrets.Text(string(event.Arguments)))
		}
		show(event)
	}
}

// trusts reports whether the folder's file is trusted, and asks the user if it is not yet.
func (e *Env) trusts(ctx context.Context, name, question string) (bool, error) {
	trusted, err := e.Folder.Trusted(name)
	if trusted || err != nil {
		return trusted, err
	}
	if !e.Ask.Confirm(ctx, question, locale.Sprintf("Trust this folder's %s as it is now?", name)) {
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
	why := fmt.Sprintf("this folder's .env sets the base URL to %s, and %s", settings.Model.BaseURL, settings.Risk)
	question := locale.Sprintf("this folder's .env sets the base URL to %s, and %s",
		settings.Model.BaseURL, locale.T(settings.Risk))
	trusted, err := e.trusts(ctx, config.DotEnv, question)
	if trusted || err != nil {
		return settings, err
	}
	return settings, fault.Usage(errors.New(why), "if you trust the file, run `agentchat trust`; or give --base-url")
}

// keyFetcher returns what runs the apiKeyCommand of settings, or nil if they have none.
func (e *Env) keyFetcher(settings config.Resolved) func(context.Context) (string, error) {
	if settings.Model.APIKeyCommand == "" {
		return nil
	}
	return func(ctx context.Context) (string, error) {
		key, err := settings.RunKeyCommand(ctx)
		e.Secrets.AddKey(key)
		return key, err
	}
}

// list returns the words of a variable of the environment or of ./.env.
func (e *Env) list(variable string) []string {
	value, _ := e.Folder.Getenv(variable)
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

func (e *Env) isOn(variable string) bool {
	value, _ := e.Folder.Getenv(variable)
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/ask"
	"agentchat/internal/base/fault"
	"agentchat/internal/base/locale"
	"agentchat/internal/base/redact"
	"agentchat/internal/config"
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

	// urlSecrets are those of base URLs. They may be ordinary names, so only our own messages lose them.
	urlSecrets *redact.Redactor
	keys       *fetchedKeys
}

// LoadEnv reads the config file and the working folder.
func LoadEnv(version string, events trace.Sink, user ask.Func) (*Env, error) {
	env := &Env{Version: version, Ask: user, Secrets: &redact.Redactor{}, urlSecrets: &redact.Redactor{}}
	env.keys = &fetchedKeys{byCommand: map[string]string{}}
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
	for _, key := range config.Keys(e.Folder, e.File) {
		e.Secrets.AddKey(key)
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
		if event.Failed || slices.Contains(messageTypes, event.Type) {
			event.Text = e.urlSecrets.Text(event.Text)
			event.Hint = e.urlSecrets.Text(event.Hint)
		}
		show(event)
	}
}

var messageTypes = []trace.Kind{trace.Error, trace.Warning, trace.Note, trace.Retry}

// Redacted takes the secrets out of an error that is about to be shown.
func (e *Env) Redacted(err error) error {
	return fault.Reworded(err, func(text string) string { return e.urlSecrets.Text(e.Secrets.Text(text)) })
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
	e.urlSecrets.Add(redact.LogMark, redact.URLSecrets(settings.Model.BaseURL)...)
	if err != nil || settings.Risk == "" {
		return settings, err
	}
	address := redact.URL(settings.Model.BaseURL)
	why := fmt.Sprintf("this folder's .env sets the base URL to %s, and %s", address, settings.Risk)
	question := locale.Sprintf("this folder's .env sets the base URL to %s, and %s", address, locale.T(settings.Risk))
	trusted, err := e.trusts(ctx, config.DotEnv, question)
	if trusted || err != nil {
		return settings, err
	}
	return settings, fault.Usage(errors.New(why), "if you trust the file, run `agentchat trust`; or give --base-url")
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

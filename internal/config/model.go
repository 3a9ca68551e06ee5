package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentchat/internal/fault"
)

const (
	fromFlags       = "a flag"
	fromEnvironment = "the environment"
)

// Model is the settings of a model, as one source gives them: the flags, a profile, or the top of the config file.
type Model struct {
	Provider        string                     `json:"provider"`
	BaseURL         string                     `json:"baseUrl"`
	APIKey          string                     `json:"apiKey"`
	APIKeyEnv       string                     `json:"apiKeyEnv"`
	Name            string                     `json:"model"`
	API             string                     `json:"api"`
	Headers         map[string]string          `json:"headers"`
	Body            map[string]json.RawMessage `json:"body"`
	Temperature     *float64                   `json:"temperature"`
	MaxTokens       int                        `json:"maxTokens"`
	ReasoningEffort string                     `json:"reasoningEffort"`
	ContextWindow   int                        `json:"contextWindow"`
	Vision          bool                       `json:"vision"`
}

// HasEndpoint reports whether m says where the model is.
func (m Model) HasEndpoint() bool { return m.BaseURL != "" || m.Provider != "" }

// Resolved is the settings in force. With no endpoint set, BaseURL is "".
type Resolved struct {
	Model
	Sources map[string]string // where each setting came from, by its name in words
	// Risk, if set, is why the base URL of ./.env needs the user's trust.
	Risk string
}

type layer struct {
	Model
	source string
	stored bool // it is in the config file
}

// Resolve settles each setting: flags, then a profile named by flag, the environment, ./.env, and the config file.
func Resolve(flags Model, profile string, folder *Folder, file *File) (Resolved, error) {
	layers, err := layersOf(flags, profile, folder, file)
	if err != nil {
		return Resolved{}, err
	}
	r := Resolved{Model: Model{Headers: map[string]string{}, Body: map[string]json.RawMessage{}}, Sources: map[string]string{}}
	var endpoint layer
	if i := slices.IndexFunc(layers, layer.HasEndpoint); i >= 0 {
		endpoint = layers[i]
	}
	if err := r.setEndpoint(endpoint, folder); err != nil {
		return r, err
	}
	replaced := false
	storedHeaders := false
	for _, l := range slices.Backward(layers) {
		r.override(l)
		// A key or a header that is stored with an endpoint is for that endpoint only.
		same := l.BaseURL == r.BaseURL || l.BaseURL == endpoint.BaseURL && l.Provider == endpoint.Provider
		if l.stored && l.HasEndpoint() && !same {
			replaced = true
			continue
		}
		maps.Copy(r.Headers, l.Headers)
		maps.Copy(r.Body, l.Body)
		storedHeaders = storedHeaders || len(l.Headers) > 0
		if endpoint.Provider == "" || endpoint.Provider == "openai" || l.stored && l.HasEndpoint() {
			r.setKey(l, folder)
		}
	}
	if err := r.setOwnKey(endpoint, endpoint.source != file.Path, folder); err != nil {
		return r, err
	}
	if r.BaseURL == "" && r.APIKey != "" {
		r.BaseURL = Providers["openai"].BaseURL
		r.Sources["base URL"] = "the default"
	}
	if r.Sources["base URL"] == DotEnv {
		if r.APIKey != "" && r.Sources["API key"] != DotEnv || storedHeaders {
			r.Risk = "it would receive an API key or headers that are set elsewhere"
		} else if replaced {
			r.Risk = "it would replace the endpoint in your config file"
		}
	}
	return r, nil
}

func layersOf(flags Model, profile string, folder *Folder, file *File) ([]layer, error) {
	variables := func(get func(string) string) Model {
		return Model{Name: get("OPENAI_MODEL"), BaseURL: get("OPENAI_BASE_URL"), APIKey: get("OPENAI_API_KEY")}
	}
	top, err := file.expanded()
	if err != nil {
		return nil, err
	}
	layers := []layer{
		{Model: flags, source: fromFlags},
		{Model: variables(os.Getenv), source: fromEnvironment},
		{Model: variables(func(name string) string { return folder.env[name] }), source: DotEnv},
		{top, file.Path, true},
	}
	name := cmp.Or(profile, file.Profile)
	if name == "" {
		return layers, nil
	}
	chosen, found := file.Profiles[name]
	if !found {
		return nil, fault.Usage(fmt.Errorf("%s has no profile called %q", file.Path, name), "its profiles: "+cmp.Or(keys(file.Profiles), "none"))
	}
	at := len(layers) - 1
	if profile != "" {
		at = 1
	}
	chosen, err = chosen.expanded()
	return slices.Insert(layers, at, layer{chosen, "the profile " + name, true}), err
}

func (r *Resolved) override(l layer) {
	for name, given := range map[string]bool{
		"model":            take(&r.Name, l.Name),
		"API":              take(&r.API, l.API),
		"temperature":      take(&r.Temperature, l.Temperature),
		"max tokens":       take(&r.MaxTokens, l.MaxTokens),
		"reasoning effort": take(&r.ReasoningEffort, l.ReasoningEffort),
		"context window":   take(&r.ContextWindow, l.ContextWindow),
		"vision":           take(&r.Vision, l.Vision),
	} {
		if given {
			r.Sources[name] = l.source
		}
	}
}

// take replaces a setting if value is set, and reports whether it is.
func take[T comparable](setting *T, value T) bool {
	var unset T
	*setting = cmp.Or(value, *setting)
	return value != unset
}

func (r *Resolved) setEndpoint(l layer, folder *Folder) error {
	r.Provider = l.Provider
	r.BaseURL = l.BaseURL
	r.Sources["base URL"] = l.source
	preset, known := Providers[l.Provider]
	switch {
	case l.Provider != "" && !known:
		return fault.Usage(fmt.Errorf("unknown provider %q", l.Provider), "use one of "+keys(Providers)+", or --base-url")
	case l.BaseURL != "" || l.Provider == "":
	case preset.URLVar == "":
		r.BaseURL = preset.BaseURL
	default:
		r.BaseURL, r.Sources["base URL"] = folder.Getenv(preset.URLVar)
		if r.BaseURL == "" {
			return fault.Usage(fmt.Errorf("the provider %s needs your own endpoint", l.Provider), "set "+preset.URLVar+", or give --base-url")
		}
		r.BaseURL = strings.TrimSuffix(strings.TrimRight(r.BaseURL, "/"), preset.URLSuffix) + preset.URLSuffix
	}
	return nil
}

func (r *Resolved) setKey(l layer, folder *Folder) {
	if key, source := folder.Getenv(l.APIKeyEnv); key != "" {
		r.APIKey = strings.TrimSpace(key)
		r.Sources["API key"] = source
	} else if l.APIKey != "" {
		r.APIKey = strings.TrimSpace(l.APIKey)
		r.Sources["API key"] = l.source
	}
}

// setOwnKey takes the key that belongs to the endpoint, if it has one: that of its profile, or in the variable that
// it or its provider names. OPENAI_API_KEY is never sent in place of such a key.
func (r *Resolved) setOwnKey(endpoint layer, isProfile bool, folder *Folder) error {
	variables := Providers[endpoint.Provider].KeyVars
	if endpoint.APIKeyEnv != "" || endpoint.stored && isProfile && endpoint.APIKey != "" {
		r.APIKey = ""
		variables = []string{endpoint.APIKeyEnv}
		r.setKey(endpoint, folder)
	}
	for _, name := range slices.Backward(variables) {
		r.setKey(layer{Model: Model{APIKeyEnv: name}}, folder)
	}
	if r.APIKey == "" && len(variables) > 0 && (endpoint.BaseURL == "" || endpoint.APIKeyEnv != "") {
		return fault.Usage(fmt.Errorf("%s needs an API key", cmp.Or(endpoint.Provider, endpoint.source)), "set "+variables[0])
	}
	return nil
}

// With returns r changed by a profile that names no endpoint.
func (r Resolved) With(profile Model) (Resolved, error) {
	profile, err := profile.expanded()
	r.Sources = maps.Clone(r.Sources)
	r.Headers = maps.Clone(r.Headers)
	r.Body = maps.Clone(r.Body)
	r.override(layer{Model: profile, source: "a profile"})
	maps.Copy(r.Headers, profile.Headers)
	maps.Copy(r.Body, profile.Body)
	return r, err
}

// expanded fills in ${VAR}, as in a server's entry.
func (m Model) expanded() (_ Model, failed error) {
	expand := func(text string) string {
		text, err := (&expander{answers: map[string]string{}}).text(text)
		failed = cmp.Or(failed, err)
		return text
	}
	m.BaseURL = expand(m.BaseURL)
	m.APIKey = expand(m.APIKey)
	m.Name = expand(m.Name)
	m.Headers = maps.Clone(m.Headers)
	for name, value := range m.Headers {
		m.Headers[name] = expand(value)
	}
	if failed != nil {
		failed = fault.Usage(fmt.Errorf("in the config file, %w", failed), fault.Hint(failed))
	}
	return m, failed
}

func keys[T any](m map[string]T) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

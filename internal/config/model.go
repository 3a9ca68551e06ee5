package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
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
	APIKeyCommand   string                     `json:"apiKeyCommand"`
	Name            string                     `json:"model"`
	API             string                     `json:"api"`
	Headers         map[string]string          `json:"headers"`
	Body            map[string]json.RawMessage `json:"body"`
	Temperature     *float64                   `json:"temperature"`
	MaxTokens       int                        `json:"maxTokens"`
	ReasoningEffort string                     `json:"reasoningEffort"`
	ContextWindow   int                        `json:"contextWindow"`
	Price           *Price                     `json:"price"`
	Vision          bool                       `json:"vision"`
	System          string                     `json:"system"`
	// These are pointers, so that false can override a weaker source's true.
	TextCalls        *bool `json:"textCalls"`
	ConstrainedCalls *bool `json:"constrainedCalls"`
}

// HasEndpoint reports whether m says where the model is.
func (m Model) HasEndpoint() bool { return m.BaseURL != "" || m.Provider != "" }

func (m Model) hasKey() bool { return m.APIKey != "" || m.APIKeyCommand != "" }

// Resolved is the settings in force. With no endpoint set, BaseURL is "".
type Resolved struct {
	Model   Model
	Sources map[string]string // where each setting came from, by its name in words
	// Risk, if set, is why the base URL of ./.env needs the user's trust.
	Risk string

	configDir string
}

// A layer is the settings from one source.
type layer struct {
	Model  Model
	source string
	stored bool // it is in the config file
}

// Resolve settles each setting: flags, then a profile named by flag, the environment, ./.env, and the config file.
func Resolve(flags Model, profile string, folder *Folder, file *File) (Resolved, error) {
	layers, err := layersOf(flags, profile, folder, file)
	if err != nil {
		return Resolved{}, err
	}
	r := Resolved{
		Model:     Model{Headers: map[string]string{}, Body: map[string]json.RawMessage{}},
		Sources:   map[string]string{},
		configDir: filepath.Dir(file.Path),
	}
	var endpoint layer
	if i := slices.IndexFunc(layers, func(l layer) bool { return l.Model.HasEndpoint() }); i >= 0 {
		endpoint = layers[i]
	}
	if err := r.setEndpoint(endpoint, folder); err != nil {
		return r, err
	}
	for _, l := range slices.Backward(layers) {
		if l.source == endpoint.source { // a preset's API wins over one from a weaker source
			l.Model.API = cmp.Or(l.Model.API, Providers[l.Model.Provider].API)
		}
		r.override(l)
		if l.stored && r.isForAnother(l, endpoint) {
			continue
		}
		maps.Copy(r.Model.Headers, l.Model.Headers)
		maps.Copy(r.Model.Body, l.Model.Body)
	}
	if err := r.chooseKey(layers, endpoint, file.Path, folder); err != nil {
		return r, err
	}
	if r.Model.BaseURL == "" && r.Model.hasKey() {
		r.Model.BaseURL = Providers["openai"].BaseURL
		r.Sources["base URL"] = "the default"
	}
	r.Risk = r.dotEnvRisk(layers, endpoint)
	return r, nil
}

// isForAnother reports whether l names an endpoint other than the one in force.
// A key or a header that is stored with an endpoint is for that endpoint only.
func (r *Resolved) isForAnother(l, endpoint layer) bool {
	sameSetting := l.Model.BaseURL == endpoint.Model.BaseURL && l.Model.Provider == endpoint.Model.Provider
	return l.Model.HasEndpoint() && !sameSetting && !sameURL(l.Model.BaseURL, r.Model.BaseURL)
}

func sameURL(a, b string) bool { return strings.TrimRight(a, "/") == strings.TrimRight(b, "/") }

// dotEnvRisk says why a base URL from ./.env needs the user's trust, or "" if it does not.
func (r *Resolved) dotEnvRisk(layers []layer, endpoint layer) string {
	if r.Sources["base URL"] != DotEnv {
		return ""
	}
	keyFromElsewhere := r.Model.hasKey() && r.Sources["API key"] != DotEnv
	if keyFromElsewhere || len(r.Model.Headers) > 0 {
		return "it would receive an API key or headers that are set elsewhere"
	}
	replaced := func(l layer) bool {
		if !l.Model.HasEndpoint() && l.Model.namesKey() { // a key alone means OpenAI
			return l.stored && !r.isOpenAI()
		}
		return l.stored && r.isForAnother(l, endpoint)
	}
	if slices.ContainsFunc(layers, replaced) {
		return "it would replace the endpoint in your config file"
	}
	return ""
}

// layersOf returns the sources of settings, the strongest first.
func layersOf(flags Model, profile string, folder *Folder, file *File) ([]layer, error) {
	variables := func(get func(string) string) Model {
		return Model{Name: get("OPENAI_MODEL"), BaseURL: get("OPENAI_BASE_URL"), APIKey: get("OPENAI_API_KEY")}
	}
	top, err := file.expanded(filepath.Dir(file.Path))
	if err != nil {
		return nil, err
	}
	layers := []layer{
		{Model: flags, source: fromFlags},
		{Model: variables(os.Getenv), source: fromEnvironment},
		{Model: variables(func(name string) string { return folder.env[name] }), source: DotEnv},
		{Model: top, source: file.Path, stored: true},
	}
	name := cmp.Or(profile, file.Profile)
	if name == "" {
		return layers, nil
	}
	chosen, found := file.Profiles[name]
	if !found {
		hint := "its profiles: " + cmp.Or(listKeys(file.Profiles), "none")
		return nil, fault.Usage(fmt.Errorf("%s has no profile called %q", file.Path, name), hint)
	}
	position := len(layers) - 1 // just above the config file
	if profile != "" {
		position = 1 // just below the flags
	}
	chosen, err = chosen.expanded(filepath.Dir(file.Path))
	return slices.Insert(layers, position, layer{Model: chosen, source: "the profile " + name, stored: true}), err
}

// override takes the settings that l gives, other than its endpoint and what belongs to that.
func (r *Resolved) override(l layer) {
	if r.Model.Name != "" && l.Model.Name != "" {
		r.Model.Rename(l.Model.Name)
	}
	overrideSetting(r, "price", &r.Model.Price, l.Model.Price, l.source)
	overrideSetting(r, "model", &r.Model.Name, l.Model.Name, l.source)
	overrideSetting(r, "API", &r.Model.API, l.Model.API, l.source)
	overrideSetting(r, "temperature", &r.Model.Temperature, l.Model.Temperature, l.source)
	overrideSetting(r, "max tokens", &r.Model.MaxTokens, l.Model.MaxTokens, l.source)
	overrideSetting(r, "reasoning effort", &r.Model.ReasoningEffort, l.Model.ReasoningEffort, l.source)
	overrideSetting(r, "context window", &r.Model.ContextWindow, l.Model.ContextWindow, l.source)
	overrideSetting(r, "vision", &r.Model.Vision, l.Model.Vision, l.source)
	overrideSetting(r, "system prompt", &r.Model.System, l.Model.System, l.source)
	overrideSetting(r, "text calls", &r.Model.TextCalls, l.Model.TextCalls, l.source)
	overrideSetting(r, "constrained calls", &r.Model.ConstrainedCalls, l.Model.ConstrainedCalls, l.source)
}

// overrideSetting replaces a setting if value is set, and records its source.
func overrideSetting[T comparable](r *Resolved, name string, setting *T, value T, source string) {
	var unset T
	if value != unset {
		*setting = value
		r.Sources[name] = source
	}
}

func (r *Resolved) setEndpoint(l layer, folder *Folder) error {
	r.Model.Provider = l.Model.Provider
	r.Model.BaseURL = l.Model.BaseURL
	r.Sources["base URL"] = l.source
	if l.Model.Provider == "" {
		return nil
	}
	preset, known := Providers[l.Model.Provider]
	if !known {
		hint := "use one of " + listKeys(Providers) + ", or --base-url"
		return fault.Usage(fmt.Errorf("unknown provider %q", l.Model.Provider), hint)
	}
	if l.Model.BaseURL != "" {
		return nil
	}
	if preset.URLVar == "" {
		r.Model.BaseURL = preset.BaseURL
		return nil
	}
	address, source := folder.Getenv(preset.URLVar)
	r.Sources["base URL"] = source
	if address == "" {
		hint := "set " + preset.URLVar + ", or give --base-url"
		return fault.Usage(fmt.Errorf("the provider %s needs your own endpoint", l.Model.Provider), hint)
	}
	r.Model.BaseURL = strings.TrimSuffix(strings.TrimRight(address, "/"), preset.URLSuffix) + preset.URLSuffix
	return nil
}

// With returns r changed by a profile that names no endpoint.
func (r Resolved) With(profile Model) (Resolved, error) {
	profile, err := profile.expanded(r.configDir)
	r.Sources = maps.Clone(r.Sources)
	r.Model.Headers = maps.Clone(r.Model.Headers)
	r.Model.Body = maps.Clone(r.Model.Body)
	r.override(layer{Model: profile, source: "a profile"})
	maps.Copy(r.Model.Headers, profile.Headers)
	maps.Copy(r.Model.Body, profile.Body)
	return r, err
}

// expanded fills in ${VAR}, as in a server's entry.
func (m Model) expanded(dir string) (_ Model, firstErr error) {
	x := &expander{dir: dir, answers: map[string]string{}}
	expand := func(text string) string {
		text, err := x.expandText(text)
		firstErr = cmp.Or(firstErr, err)
		return text
	}
	m.BaseURL = expand(m.BaseURL)
	m.APIKey = expand(m.APIKey)
	m.Name = expand(m.Name)
	m.Headers = maps.Clone(m.Headers)
	for name, value := range m.Headers {
		m.Headers[name] = expand(value)
	}
	if firstErr != nil {
		firstErr = fault.Usage(fmt.Errorf("in the config file, %w", firstErr), fault.Hint(firstErr))
	}
	return m, firstErr
}

func listKeys[T any](m map[string]T) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}

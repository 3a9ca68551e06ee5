package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentchat/internal/base/fault"
)

// namesKey reports whether m has a key or says where to find one.
func (m Model) namesKey() bool { return m.hasKey() || m.APIKeyEnv != "" }

// hasKeyHeader reports whether m has a header that endpoints take in place of a Bearer token.
func (m Model) hasKeyHeader() bool {
	for name := range m.Headers {
		if slices.Contains([]string{"authorization", "api-key", "x-api-key"}, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

func (r *Resolved) isOpenAI() bool { return sameURL(r.Model.BaseURL, Providers["openai"].BaseURL) }

// chooseKey takes the strongest key among those that may go to the endpoint.
func (r *Resolved) chooseKey(layers []layer, endpoint layer, configPath string, folder *Folder) error {
	isOwner := func(l layer) bool {
		return l.stored && l.Model.HasEndpoint() && !r.isForAnother(l, endpoint) &&
			(l.Model.namesKey() || l.Model.hasKeyHeader())
	}
	hasOwnKey := slices.ContainsFunc(layers, isOwner) && !r.isOpenAI()
	usesOpenAIKey := endpoint.Model.Provider == "" || endpoint.Model.Provider == "openai"
	for _, l := range slices.Backward(layers) {
		var belongs bool
		switch {
		case l.stored && l.Model.HasEndpoint():
			belongs = !r.isForAnother(l, endpoint)
		case l.Model.HasEndpoint() && !r.isForAnother(l, endpoint): // variables that name both
			belongs = usesOpenAIKey
		case l.Model.HasEndpoint(): // --base-url is the usual way to point such variables elsewhere
			belongs = usesOpenAIKey && !hasOwnKey && endpoint.source == fromFlags
		case l.stored:
			belongs = usesOpenAIKey && (!hasOwnKey || l.source != configPath)
		default:
			belongs = usesOpenAIKey && !hasOwnKey
		}
		if belongs {
			r.setKey(l, folder)
		}
	}
	if hasOwnKey && endpoint.Model.Provider == "openai" {
		endpoint.Model.Provider = "" // under another URL, the preset's variable is not this endpoint's
	}
	return r.setOwnKey(endpoint, endpoint.source != configPath, folder)
}

func (r *Resolved) setKey(l layer, folder *Folder) {
	key, source := folder.Getenv(l.Model.APIKeyEnv)
	if key == "" {
		key = l.Model.APIKey
		source = l.source
	}
	switch {
	case l.Model.APIKeyCommand != "":
		r.Model.APIKey = ""
		r.Model.APIKeyCommand = l.Model.APIKeyCommand
		r.Sources["API key"] = l.source
	case key != "":
		r.Model.APIKey = strings.TrimSpace(key)
		r.Model.APIKeyCommand = ""
		r.Sources["API key"] = source
	}
}

// setOwnKey takes the key that belongs to the endpoint, if it has one: that of its profile, or in the variable that
// it or its provider names. OPENAI_API_KEY is never sent in place of such a key.
func (r *Resolved) setOwnKey(endpoint layer, isProfile bool, folder *Folder) error {
	if endpoint.Model.APIKeyCommand != "" {
		r.setKey(endpoint, folder)
		return nil
	}
	variables := Providers[endpoint.Model.Provider].KeyVars
	profileHasKey := endpoint.stored && isProfile && endpoint.Model.APIKey != ""
	if endpoint.Model.APIKeyEnv != "" || profileHasKey {
		r.Model.APIKey = ""
		r.Model.APIKeyCommand = ""
		variables = []string{endpoint.Model.APIKeyEnv}
		r.setKey(endpoint, folder)
	}
	for _, name := range slices.Backward(variables) {
		r.setKey(layer{Model: Model{APIKeyEnv: name}}, folder)
	}
	needsKey := len(variables) > 0 && (endpoint.Model.BaseURL == "" || endpoint.Model.APIKeyEnv != "")
	if needsKey && !r.Model.hasKey() {
		err := fmt.Errorf("%s needs an API key", cmp.Or(endpoint.Model.Provider, endpoint.source))
		return fault.Usage(err, "set "+variables[0])
	}
	return nil
}

// Keys returns every API key that is set, in use or not, so that none is shown or passed on.
func Keys(folder *Folder, file *File) (keys []string) {
	var variables []string
	for _, provider := range Providers {
		variables = append(variables, provider.KeyVars...)
	}
	for _, settings := range append(slices.Collect(maps.Values(file.Profiles)), file.Model) {
		keys = append(keys, settings.APIKey)
		variables = append(variables, settings.APIKeyEnv)
	}
	for _, name := range variables {
		keys = append(keys, os.Getenv(name), folder.env[name])
	}
	return keys
}

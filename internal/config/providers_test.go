package config

import (
	"net/url"
	"strings"
	"testing"
)

func TestPresetsSendKeysOnlyOverTLS(t *testing.T) {
	for name, provider := range Providers {
		if (provider.BaseURL == "") == (provider.URLVar == "") {
			t.Errorf("%s needs either a base URL or a variable that holds one", name)
		}
		base := provider.BaseURL
		if provider.URLVar != "" {
			base = "https://resource.example" + provider.URLSuffix
		}
		target, err := url.Parse(base)
		if err != nil || strings.HasSuffix(base, "/") {
			t.Fatalf("%s has the base URL %q: %v", name, base, err)
		}
		local, keyed := target.Hostname() == "localhost", len(provider.KeyVars) > 0
		if local == keyed || keyed && target.Scheme != "https" {
			t.Errorf("%s: %s with the keys %v", name, base, provider.KeyVars)
		}
	}
}

func TestAPresetBringsItsAPI(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "made-up")
	file := &File{Path: "config.json", Model: Model{API: "responses"}}
	for flag, want := range map[string]string{"": "messages", "chat": "chat"} {
		r, err := Resolve(Model{Provider: "anthropic", API: flag}, "", &Folder{}, file)
		if err != nil || r.Model.API != want {
			t.Errorf("--api %q gives %q, %v; want %q", flag, r.Model.API, err, want)
		}
	}
}
